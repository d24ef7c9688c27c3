"""Hidden lines in the forms in which git, diff and head really print them."""

import subprocess

import pytest

from ctxbox.client.screening.calls import safe_call
from tests.support.projects import commit_all, git, write


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    names = ("legal/the deal.md", "legal/合同.md", "src/a.py")
    write(folder, {".ctxbox.toml": 'hide = ["/legal/"]'} | dict.fromkeys(names, "old\n"))
    commit_all(folder)
    git(folder, "switch", "-qc", "other")
    for branch in ("other", "main"):
        git(folder, "switch", "-q", branch)
        write(folder, dict.fromkeys(names[:2], f"canary {branch}\n") | {names[2]: f"visible {branch}\n"})
        git(folder, "commit", "-qam", "Edit")
    with pytest.raises(subprocess.CalledProcessError):
        git(folder, "merge", "other")
    return folder


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("git diff HEAD", "."),
        ("git diff", "."),
        ("git diff HEAD", "src"),
        ("git -c diff.mnemonicPrefix=true diff HEAD", "."),
        ("git diff --no-prefix HEAD", "."),
        ("git diff --color=always HEAD", "."),
        ("git diff --word-diff HEAD", "."),
        ("git log -p --graph", "."),
        ("git log -p --graph --all --color=always", "."),
        ("git ls-tree -rz --name-only HEAD | xargs -0 head", "."),
    ],
)
def test_a_hidden_files_lines_are_withheld_and_the_others_kept(shop, command, start):
    output = subprocess.run(command, shell=True, cwd=shop / start, capture_output=True, text=True).stdout
    assert "canary" in output
    _, result = safe_call({"command": command}, output, str(shop / start))
    assert "canary" not in result and "visible" in result
