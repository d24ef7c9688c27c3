import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.client.sync import mirror
from ctxbox.client.sync.transfer import Transfer
from tests.support.mirrors import contents, real_contents
from tests.support.projects import commit_all, git, write

NAMES = ["a", "a.b", "a0", "b c", "文档", "x\ny", os.fsdecode(b"\xff"), "-,:"]


def clear(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def edit_at_random(chance, project, leave_out=()):
    existing = {project / name: value for name, value in sorted(contents(project, leave_out).items())}
    folders = [project, *(path for path, value in existing.items() if value == "folder")]
    files = [path for path, value in existing.items() if isinstance(value, tuple)]
    place = chance.choice(folders) / chance.choice(NAMES)
    match chance.choice(["file", "file", "folder", "folder", "link", "remove", "rename", "same", "append", "mode"]):
        case "same" if files:
            status = (file := chance.choice(files)).stat()
            file.write_bytes(chance.randbytes(status.st_size))
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        case "append" if files:
            with chance.choice(files).open("ab") as file:
                file.write(chance.randbytes(3))
        case "mode" if files:
            chance.choice(files).chmod(chance.choice([0o600, 0o755]))
        case "rename" if existing:
            moved = chance.choice(list(existing))
            if not (place.is_relative_to(moved) or moved.is_relative_to(place)):
                clear(place)
                moved.rename(place)
        case kind:
            clear(place)
            if kind == "folder":
                place.mkdir()
            elif kind == "link":
                place.symlink_to(chance.choice([*NAMES, "..", "/nowhere"]))
            elif kind != "remove":
                place.write_bytes(chance.randbytes(chance.choice([0, 1, 1, 40])))


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_mirror_equals_its_source(laptop_at, project, seed):
    chance, clients = random.Random(seed), [laptop_at(project), laptop_at(project)]
    tree = clients[0].sync()
    for _ in range(40):
        for _ in range(chance.randint(0, 8)):
            edit_at_random(chance, project)
        if chance.random() < 0.2:
            time.sleep(0.06)  # so that the stamps are old enough to be trusted, too
        if is_lost := chance.random() < 0.05:
            shutil.rmtree(tree.parent)
        assert chance.choice(clients).sync(is_behind=is_lost) == tree
        assert contents(tree) == contents(project)


def test_only_new_content_travels_and_the_tree_stays_in_place(laptop, project):
    write(project, {"big": os.urandom(3_000_000), "text": "line\n" * 200_000})
    inode = laptop.sync().stat().st_ino
    assert 3_000_000 < sum(laptop.sent) < 3_010_000
    laptop.sync()
    assert laptop.sent == []
    for edit in (lambda: (project / "big").rename(project / "moved"), lambda: (project / "moved").chmod(0o755)):
        edit()
        laptop.sync()
        assert 0 < sum(laptop.sent) < 200
    with (project / "moved").open("ab") as file:
        file.write(b"more")
    tree = laptop.sync()
    assert sum(laptop.sent) < 200
    assert contents(tree) == contents(project)
    assert tree.stat().st_ino == inode


def test_clients_that_sync_at_once_each_see_their_own_edit(laptop_at, project):
    def work(name, laptop):
        for number in range(8):
            write(project, {name: str(number)})
            assert (laptop.sync() / name).read_text() == str(number)

    with ThreadPoolExecutor() as threads:
        list(threads.map(work, "abcd", [laptop_at(project) for _ in range(4)]))


def test_an_edit_that_is_undone_after_a_lost_answer_is_undone_in_the_mirror(laptop, project, monkeypatch):
    tree, request = laptop.sync(), Transfer._request

    def lose_answer(*arguments, **options):
        request(*arguments, **options)
        raise UnavailableError("lost")

    write(project, {"draft": "x"})
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(Transfer, "_request", lose_answer)
        laptop.sync()
    assert (tree / "draft").exists()
    (project / "draft").unlink()
    assert contents(laptop.sync()) == {}


def test_a_damaged_state_is_rebuilt(laptop, project, tmp_path):
    write(project, {"a": "1"})
    laptop.sync()
    (state,) = tmp_path.glob("ctxbox/mirrors/*.state")
    state.write_bytes(b"rubbish" * 1000)
    assert contents(laptop.sync()) == contents(project)


def test_the_files_that_travel_are_those_that_git_lists(laptop, project, home):
    write(home, {".gitconfig": "[core]\n excludesFile = ~/mine\n", "mine": "*.swp\n"})
    names = ["a.log", "keep.log", "build/x", "build/forced", "sub/a.log", "sub/b.tmp", "b.tmp", "top", "sub/top"]
    write(project, dict.fromkeys([*names, "n.swp", "local", "only/a.log"], "x"))
    write(
        project,
        {".gitignore": "\ufeff*.log\r\n!keep.log\r\nbuild/\r\n/top\r\n", "sub/.gitignore": "*.tmp\n!a.log\nx\\"},
    )
    git(project, "init", "-q")
    git(project, "add", "-f", "build/forced")
    write(project, {".git/info/exclude": "local\n"})
    for edit in ({}, {"only/new": "x"}, {"sub/.gitignore": "top"}, {".gitignore": ""}):
        write(project, edit)
        listed = git(project, "-c", "core.excludesFile=~/mine", "ls-files", "-co", "--exclude-standard").split()
        mirrored = real_contents(laptop.sync(), [".git"])
        assert {name for name, value in mirrored.items() if value != "folder"} == set(listed)


@pytest.mark.parametrize("history", ["true", "false"])
def test_a_subfolder_obeys_the_checkouts_rules_and_brings_the_checkout_only_for_git(laptop_at, project, history):
    config = f'hide = ["/sub/plan", "*.db"]\ninclude = ["sub/kept.log"]\nhistory = {history}'
    commit_all(write(project, {".gitignore": "*.log", ".ctxbox.toml": config, "sub/a": "x", "other": "x"}))
    write(project, dict.fromkeys(["sub/a.log", "sub/plan", "sub/x/y.db", "sub/own", "top.db"], "canary"))
    write(project, {"sub/.ctxbox.toml": 'hide = ["own"]', "sub/kept.log": "x"})
    write(project, {"sibling/.ctxbox.toml": 'hide = ["theirs/"]', "sibling/theirs/x": "canary"})
    laptop = laptop_at(project / "sub")
    tree = laptop.sync()
    assert laptop.synced.subfolder == ("sub" if history == "true" else "")
    assert {"a", "kept.log"} < set(contents(tree / laptop.synced.subfolder))
    assert (tree / "other").exists() == (history == "true")
    assert "canary" not in str(contents(tree))


def test_a_repository_that_does_not_track_the_folder_brings_none_of_its_neighbours(laptop_at, project):
    commit_all(write(project, {"packages/old/a": "x"}))
    write(project, {"shop/a": "x", "taxes/2026": "x", "packages/new/a": "x"})
    laptop = laptop_at(project / "shop")
    assert list(contents(laptop.sync())) == ["a"]
    assert laptop.synced.git_gaps == ["checkout_left_out"]
    assert (laptop_at(project / "packages/new").sync() / ".git").exists()


def test_a_checkout_over_the_quota_leaves_the_subfolder_usable(laptop_at, project):
    commit_all(write(project, {"sub/a": "x", "big": bytes(2**21)}))
    laptop = laptop_at(project / "sub")
    assert list(contents(laptop.sync(quota_bytes=2**20))) == ["a"]
    assert laptop.synced.git_gaps == ["checkout_left_out"]


def test_naming_a_folder_brings_ignored_files_only_if_that_folder_is_ignored(laptop, project):
    write(project, dict.fromkeys(["a.log", "src/b.log", "deps/c", "notes/d"], "x") | {"src/e": "x"})
    write(project, {".gitignore": "*.log\ndeps/\nnotes/"})
    assert set(real_contents(laptop.sync(paths=["", "src", "notes"]))) == {
        ".gitignore",
        "src",
        "src/e",
        "notes",
        "notes/d",
    }


def test_a_log_that_outgrows_the_quota_stops_only_the_calls_that_name_it(laptop, project):
    write(project, {".gitignore": "*.log", "app.log": "small"})
    laptop.sync(include=["/app.log"], quota_bytes=2**20)
    write(project, {"app.log": bytes(2**21)})
    with pytest.raises(InvalidInputError, match=r"app\.log"):
        laptop.sync(include=["/app.log"], quota_bytes=2**20)
    assert set(real_contents(laptop.sync(quota_bytes=2**20))) == {".gitignore"}


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_and_includes_the_mirror_equals_one_made_afresh(laptop_at, project, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(mirror, "INCLUDED_SECONDS", 0)
    laptop = laptop_at(project)
    for step in range(15):
        for _ in range(12):
            edit_at_random(chance, project)
        clear(project / ".gitignore")
        write(project, {".gitignore": "\n".join(chance.sample(["a", "a0/", "b c", "*.b", "文档/"], 3))})
        include = chance.sample(["a.b", "/a/a0", "a0/*", "/文档"], chance.randint(0, 2))
        tree = laptop.sync(include=include)
        monkeypatch.setenv("CTXBOX_HOME", str(project.parent / f"fresh-{step}"))
        fresh = laptop_at(project).sync(include=include)
        assert contents(tree) == contents(fresh)
        assert real_contents(tree) == real_contents(fresh)


def test_only_a_pem_file_with_nothing_but_certificates_travels(laptop, project):
    certificate = "# Issuer: X\n-----BEGIN CERTIFICATE-----\nAA\n-----END CERTIFICATE-----\n"
    write(project, {"cacert.pem": certificate, "mine.pem": certificate, ".ctxbox.toml": 'hide = ["mine.pem"]'})
    assert set(contents(laptop.sync())) == {"cacert.pem", ".ctxbox.toml"}
    write(project, {"cacert.pem": certificate + "-----BEGIN PRIVATE KEY-----"})
    assert set(contents(laptop.sync())) == {".ctxbox.toml"}


def test_ignored_files_travel_when_included_and_leave_after_an_hour(laptop, project, monkeypatch):
    write(project, dict.fromkeys(["logs/a.log", "logs/b.txt", "deps/x/y.js", "deps/z/w.js", "out/c.csv"], "x"))
    write(project, {".gitignore": "logs/\ndeps/\nout/\n.ctxbox.toml", ".ctxbox.toml": 'include = ["out/"]'})
    always = {".gitignore", ".ctxbox.toml", "out", "out/c.csv"}
    assert set(real_contents(laptop.sync())) == always
    laptop.sync(include=["*.log", "deps/x"])
    assert set(real_contents(laptop.sync())) == always | {"logs", "logs/a.log", "deps", "deps/x", "deps/x/y.js"}
    monkeypatch.setattr(mirror, "INCLUDED_SECONDS", 0)
    assert set(real_contents(laptop.sync())) == always


def test_secrets_stay_behind_even_when_included(laptop, project):
    secrets = [".env", "deep/ID_RSA", ".aws/config", "a.token", "private/x", "plans.txt", "real.cfg"]
    write(project, dict.fromkeys(secrets, "canary") | {".env.example": "x", ".ctxbox.toml": 'hide = ["plans.txt"]'})
    (project / "deep/.env.local").symlink_to("../real.cfg")
    tree = laptop.sync(secrets=["*.token"], denied=["/private/"], include=["*"])
    assert set(contents(tree)) == {".env.example", ".ctxbox.toml", "deep"}
    assert {"a.token", "private/x"} < set(contents(laptop.sync()))


def test_gits_credentials_stay_behind_and_its_config_runs_nothing(laptop, project, tmp_path):
    commit_all(write(project, {"a": "1"}))
    git(project, "remote", "add", "origin", "https://me:canary@example.com/r.git")
    git(project, "config", "http.extraHeader", "Authorization: canary")
    git(project, "config", "core.fsmonitor", f"touch {tmp_path}/ran")
    write(project, dict.fromkeys([".git/FETCH_HEAD", ".git/hooks/pre-push", ".git/logs/HEAD"], "canary"))
    tree = laptop.sync()
    assert "canary" not in str(contents(tree))
    assert git(tree, "remote", "get-url", "origin") == "https://example.com/r.git\n"
    assert not (tmp_path / "ran").exists()


def test_history_can_be_turned_off(laptop, project):
    commit_all(write(project, {"a": "1"}))
    assert (laptop.sync() / ".git").exists()
    write(project, {".ctxbox.toml": "history = false"})
    assert set(contents(laptop.sync())) == {"a", ".ctxbox.toml"}


def test_what_is_too_big_or_too_deep_is_refused_by_name(laptop, project):
    write(project, {"huge.bin": bytes(2**21)})
    with pytest.raises(InvalidInputError, match=r"quota is 1 MiB.*huge\.bin"):
        laptop.sync(quota_bytes=2**20)
    laptop.sync(quota_bytes=2**22)
    (project / ("d/" * 101)).mkdir(parents=True)
    with pytest.raises(InvalidInputError, match="100 levels"):
        laptop.sync()
