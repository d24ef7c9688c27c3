"""Whatever stops a fold, the real Claude Code goes on as it would without us, at its own window."""

import json
import shlex

import pytest

from ctxbox.client.gateway.fold_files import has_folds, name_of
from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.long_sessions import FOLD_TOKENS, LongSession
from tests.support.real_agents import Call, Say

OVER_OUR_WINDOW = FOLD_TOKENS + 8000
OVER_ITS_OWN = 980_000
MOD = ".claude/skills/ctxbox-fold/hooks/ctxbox.js"


@pytest.fixture
def agent(developer):
    developer.run("ctxbox", "init", "--agent", "claude-code")
    return LongSession(developer)


def gather(agent):
    """Enough for a fold."""
    for _ in range(3):
        yield agent.read(files=2)


def goes_on_as_without_us(agent):
    yield from gather(agent)
    for _ in range(2):
        yield from agent.fill_to(OVER_OUR_WINDOW)
        assert "wombat1x" in agent.request and not agent.handle and not agent.compactions
    yield from agent.fill_to(OVER_ITS_OWN)
    assert agent.compactions == 1 and not agent.handle
    yield Say("Done.")


def edit_mod(developer, old, new):
    mod = developer.project / MOD
    assert old in mod.read_text()
    mod.write_text(mod.read_text().replace(old, new))


def break_command(developer, shell):
    """At a compaction, `ctxbox fold` is this instead."""
    real = shlex.quote(str((developer.bin / "ctxbox").rename(developer.bin / "real")))
    (developer.bin / "ctxbox").write_text(f"""#!/bin/sh
        [ "$1" = fold ] || exec {real} "$@"
        request=$(cat)
        case $request in *'"event":"compact"'*) {shell};; *) printf %s "$request" | {real} fold;; esac
    """)
    (developer.bin / "ctxbox").chmod(0o755)


@pytest.mark.parametrize(
    "shell", ["exit 1", "echo nonsense", """echo '{"version": 1, "plan": [0, 999]}'""", "exec sleep 60"]
)
def test_a_command_that_fails_babbles_or_hangs(agent, developer, shell):
    break_command(developer, shell)
    edit_mod(developer, "FOLD_WAIT_MS = 30000", "FOLD_WAIT_MS = 1000")
    agent.converse(goes_on_as_without_us(agent), "Read the parts")


@pytest.mark.parametrize(
    ("old", "new", "notice"),
    [
        ('PROGRAM = "ctxbox"', 'PROGRAM = "not-installed"', None),
        ("VERSION = 1", "VERSION = 0", "run `ctxbox init` again"),
        ("$.agent.list()", "$.agent.list().gone()", None),
        ("text: row.text,", "text: row.renamed,", "did not understand this Claude Code"),
    ],
    ids=["missing command", "older mod", "changed call", "changed row"],
)
def test_a_missing_command_an_older_mod_or_a_changed_interface(agent, developer, old, new, notice):
    edit_mod(developer, old, new)
    agent.converse(goes_on_as_without_us(agent), "Read the parts")
    assert notice in agent.notices[0] if notice else not agent.notices


def test_a_server_that_goes_away_and_comes_back(agent, developer, user):
    def log_in(url):
        (developer.home / "url").write_text(url)

    def script():
        yield from gather(agent)
        log_in(away)
        yield from agent.fill_to(OVER_OUR_WINDOW)
        assert not agent.handle and "HTTP 503" in agent.notices[0]
        log_in(user.url)
        yield from agent.fill_to(OVER_ITS_OWN)
        assert agent.handle
        yield from agent.read_until_folded()
        yield Say("Our window is back.")

    break_command(developer, 'printf %s "$request" | CTXBOX_URL=$(cat "$HOME/url") real fold')
    with http_stub(lambda *_: (503, "text/plain", b"")) as away:
        agent.converse(script(), "Read the parts")
    assert not agent.compactions


def test_a_full_quota(start_server, project):
    server = start_server(pool_size=0, max_outputs_mib_per_user=1)
    developer = Developer(project, server.url, server.user().token)
    developer.run("ctxbox", "init", "--agent", "claude-code")
    agent = LongSession(developer)

    def script():
        yield from agent.read_until_folded()
        for _ in range(24):
            yield agent.read()
            if len(agent.notices) > 1:
                break
        yield from agent.fill_to(OVER_OUR_WINDOW)
        assert agent.sizes[-1] > FOLD_TOKENS and agent.handle
        yield from agent.read_back(1)
        yield Say("Done.")

    agent.converse(script(), "Read the parts")
    assert "ctxbox is not folding" in agent.notices[1] and "quota" in agent.notices[1] and not agent.compactions


def test_a_plan_that_frees_too_little(agent):
    def script():
        for _ in range(6):
            yield agent.read()
        assert not agent.handle and not agent.compactions and agent.sizes[-1] > OVER_OUR_WINDOW
        yield Say("Done.")

    agent.converse(script(), "Read the parts. " + "These words must stay. " * 8500)
    assert "must stay" in agent.notices[0]


def test_a_context_that_fills_again_at_once_gets_room_and_no_error(agent):
    def script():
        for _ in range(6):
            yield agent.read(files=3)
            yield agent.read(files=3)
            if len(agent.notices) > 1:
                break
        assert agent.sizes[-1] > FOLD_TOKENS and not agent.compactions
        yield Say("Done.")

    agent.converse(script(), "Read the parts")
    assert "filled again" in agent.notices[1]


def test_a_model_that_may_not_read_back(agent, developer):
    settings = developer.project / ".claude/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"permissions": {}}))
    agent.converse(goes_on_as_without_us(agent), "Read the parts")
    assert "may not call ctx_read" in agent.notices[0]


def test_a_read_back_that_is_refused_stops_folding_and_a_wrong_handle_does_not(agent, developer):
    hook = {"type": "command", "command": "test ! -e refuse || { echo Not today >&2; exit 2; }"}
    settings = {"hooks": {"PreToolUse": [{"matcher": ".*ctx_read", "hooks": [hook]}]}}
    (developer.project / ".claude/settings.local.json").write_text(json.dumps(settings))

    def script():
        yield from gather(agent)
        yield Call("ctx_read", {"handle": "out_0123456789abcdef"})
        yield from agent.fill_to(OVER_OUR_WINDOW)
        handle = agent.handle
        (developer.project / "refuse").touch()
        yield Call("ctx_read", {"handle": handle})
        yield from gather(agent)
        yield from agent.fill_to(OVER_OUR_WINDOW)
        assert agent.handle == handle and not agent.compactions
        yield Say("Done.")

    agent.converse(script(), "Read the parts")
    assert "last call of ctx_read was refused" in agent.notices[1]


def test_a_subagent_without_our_tools_is_not_folded_and_its_session_still_is(agent, developer):
    definition = developer.project / ".claude/agents/reader.md"
    definition.parent.mkdir()
    definition.write_text("---\nname: reader\ndescription: Reads\ntools: Read, Bash\n---\nRead.")
    task = {"description": "look", "prompt": "Look", "subagent_type": "reader", "run_in_background": False}

    def script():
        yield Call("Agent", task)
        yield from gather(agent)
        yield from agent.fill_to(OVER_OUR_WINDOW)
        assert not agent.handle
        yield Say("Looked.")
        yield from gather(agent)
        yield from agent.fill_to(OVER_OUR_WINDOW)
        assert agent.handle
        yield Say("Done.")

    agent.converse(script(), "Read the parts")
    assert "subagent may lack" in agent.notices[0] and not agent.compactions


def test_fold_false_turns_it_off_in_silence(agent, developer):
    (developer.project / ".ctxbox.toml").write_text("fold = false")
    agent.converse(goes_on_as_without_us(agent), "Read the parts")
    assert not agent.notices


@pytest.mark.parametrize("place", ["environment", "settings"])
def test_a_window_that_the_user_chose_wins(agent, developer, place):
    def script():
        yield from gather(agent)
        yield from agent.fill_to(250_000)
        agent.claimed_tokens = 250_000
        yield Say("No early fold follows.")
        assert not agent.handle
        yield from agent.fill_to(280_000)
        assert agent.handle
        yield Say("Done.")

    env = {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "300000"} if place == "environment" else {}
    if place == "settings":
        (developer.project / ".claude/settings.local.json").write_text('{"autoCompactWindow": 300000}')
    agent.converse(script(), "Read the parts", "Go on", **env)


def test_wrap_brings_the_mod_to_an_untrusted_project_and_a_session_of_the_gateways_is_folded_at_once(
    developer, monkeypatch
):
    developer.run("ctxbox", "init", "--agent", "claude-code")
    agent = LongSession(developer, trusted=False)
    agent.approved += ",mcp__ctxbox__ctx_read,mcp__ctxbox__ctx_search"  # an untrusted project can allow nothing

    def behind_the_gateway():
        """Claude Code kept all of its history there, and the model counted only what was left of it."""
        for _ in range(7):
            agent.claimed_tokens = 80_000
            yield agent.read(files=2)
        agent.claimed_tokens = 80_000
        yield Say("Read them.")

    def now():
        assert agent.handle and agent.sizes[-1] < 80_000
        yield from agent.read_back(1)
        yield Say("Done.")

    agent.converse(behind_the_gateway(), "Read the parts")
    saved = developer.client_home / "folds/project" / f"mark.{name_of(agent.session)}"
    saved.parent.mkdir(parents=True)
    saved.write_text("{}")
    agent.wrapped = True
    agent.converse(now(), "Go on", flags=("--resume", agent.session))
    monkeypatch.setenv("CTXBOX_HOME", str(developer.client_home))
    assert "folds by ctxbox's mod" in agent.stderr and not has_folds(agent.session)
