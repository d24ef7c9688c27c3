"""A new teammate, from an empty home folder, wires the real clients once. The server can mount no folder."""

import json

import pytest

from tests.support.developer import Developer
from tests.support.long_sessions import LongSession
from tests.support.mirrors import mirrors_of
from tests.support.projects import write
from tests.support.real_agents import Call, ClaudeCode, Codex, Say
from tests.support.server import eventually

INDEX = "[ctxbox folded calls "
NOTE = "mcp__ctxbox__ctx_note"
SUM = Call("ctx_execute", {"language": "shell", "code": "echo total $(($(paste -sd+ prices.txt)))"})


@pytest.fixture
def teammate(user, tmp_path):
    developer = Developer(tmp_path)
    developer.run("ctxbox", "login", user.url, CTXBOX_TOKEN=user.token)
    developer.run("ctxbox", "init", "--global", "--agent", "claude", "--agent", "codex")
    return developer


def move_to(developer, folder, *, is_checkout=True):
    write(folder, {"prices.txt": "40\n2\n"})
    developer.project = folder
    if is_checkout:
        developer.run("git", "init", "-q")


def work(kind, developer, prompt):
    """A turn with a script, a new file and a compaction. Returns the requests, and the texts that were recorded."""
    agent = kind(developer)
    steps = SUM, agent.create(f"{kind.name}_made.txt", "x"), agent.shell("echo working", fills_context=True)
    requests = agent.run(prompt, *steps, Say("Done."))
    eventually(lambda: not developer.spooled())
    return requests, [event["text"] for event in developer.events(agent.session)]


def test_both_agents_work_in_two_repositories_that_are_never_wired(teammate, tmp_path):
    for name in ("shop", "另一个 repo"):
        move_to(teammate, tmp_path / name)
        for kind in (ClaudeCode, Codex):
            requests, texts = work(kind, teammate, f"Add up the prices of {name}")
            assert "total 42" in requests[1] and "<session_knowledge" in requests[-1]
            assert texts.count(f"Add up the prices of {name}") == 1
        names = {path.name for path in teammate.project.iterdir()}
        assert names == {".git", "prices.txt", "claude-code_made.txt", "codex_made.txt"}
    report = teammate.run("ctxbox", "doctor", "--language", "shell").stdout
    assert report.count("wired for every project") == 2 and "Claude Code last fired it" in report

    teammate.run("ctxbox", "init", "--global", "--remove")
    state = json.loads((teammate.home / ".claude.json").read_text())
    assert "projects" in state and "ctxbox" not in state.get("mcpServers", {})


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_a_project_that_is_also_wired_gets_each_event_tool_and_snapshot_once(kind, teammate, tmp_path):
    move_to(teammate, tmp_path / "shop")
    teammate.run("ctxbox", "init", "--agent", kind.name)
    requests, texts = work(kind, teammate, "Add up the prices")
    assert "total 42" in requests[1] and requests[-1].count("</session_knowledge>") == 1
    if kind is ClaudeCode:
        assert [tool["name"] for tool in json.loads(requests[0])["tools"] if "ctx_note" in tool["name"]] == [NOTE]
    else:
        assert requests[-1].count(INDEX) == 1
    assert texts.count("Add up the prices") == texts.count("Done.") == 1
    assert sum("_made.txt" in text for text in texts) == 1


@pytest.mark.parametrize("is_also_wired", [False, True])
def test_claude_code_folds_once(teammate, is_also_wired):
    if is_also_wired:
        teammate.run("ctxbox", "init", "--agent", "claude")
    agent = LongSession(teammate)

    def script():
        yield from agent.read_until_folded()
        yield Say("Done.")

    agent.converse(script(), "Read on")
    assert not agent.compactions and agent.request.count(INDEX) == 1


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_nothing_leaves_a_project_that_opts_out(kind, teammate, server, user, tmp_path):
    move_to(teammate, tmp_path / "private")
    write(teammate.project, {".ctxbox.toml": "enabled = false\n"})
    agent = kind(teammate)
    logged = server.log.read_text()
    requests = agent.run("Add up", agent.shell("echo working", fills_context=True), Say("Done."))
    assert "ctx_execute" not in "".join(requests) and not teammate.spooled()
    refused = teammate.run("ctxbox", "exec", "shell", input="ls", check=False)
    assert "ctxbox is off here" in refused.stderr and server.log.read_text() == logged
    assert agent.session[:8] not in teammate.run("ctxbox", "sessions", "list", "--all").stdout
    assert not mirrors_of(server, user).exists()


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_no_file_is_uploaded_from_home_or_from_outside_a_checkout(kind, teammate, server, user, tmp_path):
    for folder, cause in ((teammate.home, "home folder"), (tmp_path / "Downloads", "in no git checkout")):
        move_to(teammate, folder, is_checkout=False)
        agent = kind(teammate)
        agent.flags = ("--skip-git-repo-check",)
        assert cause in agent.run("Add up", SUM, Say("Done."))[-1]
        start = json.dumps({"version": 1, "event": "start", "session": "s", "folder": str(folder)})
        assert "window" not in teammate.run("ctxbox", "fold", input=start).stdout
    assert not mirrors_of(server, user).exists()
    teammate.run("ctxbox", "init", "--agent", "cursor")
    assert "total 42" in agent.run("Add up", SUM, Say("Done."))[-1] and mirrors_of(server, user).exists()
    assert "window" in teammate.run("ctxbox", "fold", input=start).stdout


def test_opencodes_plugin_for_every_project_leaves_a_wired_one_to_its_own(teammate, bun):
    teammate.run("ctxbox", "init", "--global", "--agent", "opencode")
    plugin = json.dumps(str(teammate.home / ".config/opencode/plugins/ctxbox.js"))
    folder = json.dumps(str(teammate.project / "src"))
    script = f"console.log(Object.keys(await (await import({plugin})).default.server({{ directory: {folder} }})))"
    assert "chat.message" in teammate.run(bun, "--no-install", "-e", script, DO_NOT_TRACK="1").stdout
    teammate.run("ctxbox", "init", "--agent", "opencode")
    assert teammate.run(bun, "--no-install", "-e", script, DO_NOT_TRACK="1").stdout == "[]\n"
