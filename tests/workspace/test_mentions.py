import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.client.sync.elsewhere import paths_elsewhere
from ctxbox.client.sync.includes import include_patterns
from ctxbox.workspace.mentions import named_paths
from tests.support.projects import write

HIDDEN = [".env", "data", "tls/server.key"]


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("grep -c KEY ./.env", [".env"]),
        ("wc -l data/*.csv /shop/tls/*.key", ["data", "tls/server.key"]),
        ("ls -la data", ["data"]),
        ("os.listdir('data')", ["data"]),
        ("cd tls && cat server.key", ["tls/server.key"]),
        ("glob('**/*.key')", ["tls/server.key"]),
        ("for row in data: print(row['data'], {'data': process.env})", []),
        ("cat * **/*; jq .key a.json; grep -r --exclude=.env x .\n# not .env", []),
    ],
)
def test_a_path_counts_as_named_only_where_it_is_used_as_one(script, named):
    assert named_paths(script, HIDDEN, ["/shop"]) == named


@given(st.text(), st.text("ab 数-", min_size=1, max_size=8))
def test_a_quoted_path_is_found_whatever_follows_it(noise, name):
    assert named_paths(f'open("data/{name}")\n{noise}', ["data"]) == ["data"]


def test_only_paths_that_exist_outside_the_workspace_are_elsewhere(tmp_path):
    write(tmp_path, {"shop/a.txt": "", "logs/app.log": "", "mine.txt": ""})
    (tmp_path / "shop/linked").symlink_to(tmp_path / "logs")
    script = f"cat a.txt ../logs/*.log ../absent linked/app.log /usr/bin/env {tmp_path} {tmp_path}/shop/a.txt; cd .."
    assert set(paths_elsewhere(script, str(tmp_path / "shop"))) == {"../logs/*.log", "linked/app.log"}


@given(st.text(max_size=30))
def test_no_script_stops_the_search_for_paths_elsewhere(script):
    assert all(word in script for word in paths_elsewhere(script, "/nonexistent/shop"))


def test_what_a_subfolder_includes_is_restated_for_its_checkout(tmp_path):
    write(tmp_path, {"app/a [1].log": "", "logs/x": ""})
    include = ["a [1].log", "*.log", "/out/*", "../logs", "/workspace/b/*.csv"]
    expected = [r"/app/a \[1\].log", "/app/**/*.log", "/app/out/*", "/logs", "/app/b/*.csv"]
    assert include_patterns(include, str(tmp_path / "app"), str(tmp_path)) == expected


def test_a_bare_name_counts_where_git_takes_a_path():
    for script in ("git diff customers", "git status -s customers", "git log --oneline -- customers"):
        assert named_paths(script, ["customers"]) == ["customers"]
    assert named_paths("git log --grep customers", ["customers"]) == []
