"""The real Claude Code folds by the mod, with only what `ctxbox init` sets up."""

import base64
import json
import shutil
import struct
import zlib

import pytest

from ctxbox.folding.policy import CLAUDE_CODE
from tests.support.long_sessions import FILE_TOKENS, FOLD_TOKENS, LongSession
from tests.support.projects import write
from tests.support.real_agents import Call, Say
from tests.support.server import eventually

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def agent(developer):
    developer.run("ctxbox", "init", "--agent", "claude-code")
    return LongSession(developer)


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(b"\0\0")) + chunk(b"IEND", b"")


def images_in(agent):
    return agent.request.count('"type": "image"')


def resumed(agent, *more):
    return ("--resume", agent.session, *more)


def test_a_long_turn_folds_several_times_keeps_the_users_words_and_reads_back(agent, developer, server):
    project = developer.project
    skill = project / ".claude/skills/tidy/SKILL.md"
    skill.parent.mkdir()
    skill.write_text("---\nname: tidy\ndescription: Tidies\n---\nAlways sort the imports.")
    (project / "brief.txt").write_text("The ledger is read-only.")
    (project / ".env").write_text("DATABASE=quokka-of-the-mod")

    def script():
        yield Call("Skill", {"skill": "tidy"}, beside=(agent.shell(f"echo pushed with {TOKEN}"),))
        yield Call("Read", {"file_path": str(project / ".env")})
        agent.type("And keep the coupons working.")
        yield agent.shell("sleep 1", beside=(agent.shell("echo beside it"),))
        yield agent.read(files=2)
        for _ in range(3):
            yield from agent.read_until_folded()
        for words in ("Fix the cart", "The ledger is read-only.", "Always sort the imports.", "keep the coupons"):
            assert agent.request.count(words) >= 1, words
        assert f"wombat{agent.files - 1}x" in agent.request
        yield from agent.read_back(2)
        yield Call("Edit", {"file_path": str(project / "part1.py"), "old_string": "ANIMAL", "new_string": "BEAST"})
        yield Call("Read", {"file_path": str(project / "part3.py"), "offset": 1, "limit": 200})
        assert "wombat3x" in agent.request
        yield Say("Done.")

    agent.converse(script(), "Fix the cart, as in @brief.txt")
    assert not agent.compactions and abs(max(agent.sizes) - FOLD_TOKENS) < FILE_TOKENS
    assert "BEAST" in (project / "part1.py").read_text()
    (notice,) = agent.notices
    assert "tokens of older tool calls" in notice
    stored = json.dumps(server.sql("SELECT text FROM passages"))
    assert "pushed with" in stored and TOKEN not in stored and "quokka-of-the-mod" not in stored


def test_a_fold_outlasts_a_resume_a_rewind_and_a_fork_which_holds_it_from_its_start(agent, developer, server):
    def first():
        yield from agent.read_until_folded()
        yield Say("Read them.")
        yield Say("The second turn.")

    agent.converse(first(), "Read the parts", "A turn to take back")
    parent = agent.session
    handle = agent.handle
    before = agent.history.parts(json.loads(agent.request))
    (kept,) = [event["uuid"] for event in agent.events if event["type"] == "assistant" and "Read them." in str(event)]

    def after_resume():
        assert agent.history.parts(json.loads(agent.request))[: len(before)] == before
        yield Say("Resumed.")

    def after_rewind():
        assert agent.handle == handle and "take back" not in json.dumps(json.loads(agent.request)["messages"][:-1])
        yield Say("Rewound.")

    def in_fork():
        yield from agent.read_back(1)
        yield from agent.read_until_folded()
        yield from agent.read_back(3)
        yield Say("Done.")

    def after_purge():
        eventually(lambda: "no longer has this session's folded calls" in agent.notices[-1])
        yield Say("Gone.")

    agent.converse(after_resume(), "Go on", flags=resumed(agent))
    agent.converse(after_rewind(), "Again", flags=resumed(agent, "--resume-session-at", kept))
    agent.converse(iter([Say("Forked.")]), "Branch off", flags=resumed(agent, "--fork-session"))
    assert agent.session != parent
    held = "SELECT count(*) FROM fold_sources JOIN sessions ON id = session_id WHERE agent_session_id = %s"
    assert server.sql(held, [agent.session]) == [(1,)]
    agent.converse(in_fork(), "Look back", flags=resumed(agent))
    assert not agent.compactions and len(agent.notices) == 1
    developer.run("ctxbox", "purge", "--all", "--yes")
    agent.converse(after_purge(), "And now?", flags=resumed(agent))


def test_a_subfolders_rules_do_not_gather_from_fold_to_fold(agent, developer):
    write(developer.project, {"shop/CLAUDE.md": "Prices are in cents.", "shop/a.txt": "a"})

    def script():
        for _ in range(3):
            yield Call("Read", {"file_path": str(developer.project / "shop/a.txt")})
            assert 1 <= agent.request.count("Prices are in cents.") <= 2
            yield from agent.read_until_folded()
            assert agent.request.count("Prices are in cents.") == 1
        yield Say("Done.")

    agent.converse(script(), "Read the parts")


def test_a_fork_has_its_parents_words_after_a_summary_and_no_other_sessions(agent):
    agent.converse(iter([Say("Noted.")]), "Never touch the ledger.")
    parent = agent.session
    agent.converse(iter([Say("Noted too.")]), "In another session: always use tabs, and never use spaces.")
    flags = ("--resume", parent, "--fork-session")
    agent.converse(iter([Say("Going on.")]), "/compact briefly", "Go on", flags=flags)
    snapshot = agent.request.rpartition("<session_knowledge")[2]
    assert agent.compactions and "Never touch the ledger." in snapshot and "use tabs" not in agent.request


def test_a_prompt_folds_a_long_context_early_and_old_images_become_lines(agent, developer):
    (developer.project / "shot.png").write_bytes(png())
    (developer.project / "CLAUDE.md").write_text("Prices are in cents.")
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(png()).decode()}
    look = Call("Read", {"file_path": str(developer.project / "shot.png")})

    def script():
        yield look
        yield from agent.read_past(CLAUDE_CODE.between_turns_tokens - FILE_TOKENS)
        yield Say("Under the size for an early fold.")
        assert not agent.handle
        yield from agent.read_past(CLAUDE_CODE.between_turns_tokens)
        yield look
        assert images_in(agent) == 3
        yield Say("Over it.")
        assert agent.handle and "The third prompt" in agent.request and "Over it." in agent.request
        assert images_in(agent) == 1 and "ctxbox removed 1 old image" in agent.request
        assert "Prices are in cents." in agent.request
        handle = agent.handle
        yield from agent.read_past(CLAUDE_CODE.when_cold_tokens)
        assert agent.handle == handle  # the window is the usual one again
        for reminder in ("Primary working directory", "The following skills are available"):
            assert reminder in agent.request  # these left with the first prompt's image, and are given again
        agent.caches = False
        yield Say("The cache has expired.")
        assert agent.handle != handle and agent.sizes[-2] < CLAUDE_CODE.between_turns_tokens
        yield Say("Done.")

    picture = [{"type": "image", "source": source}, {"type": "text", "text": "Match this design"}]
    agent.converse(script(), picture, "The second prompt", "The third prompt", "The fourth prompt")
    assert not agent.compactions and "Match this design" in agent.request


def test_a_subagent_folds_by_itself_and_gets_no_snapshot_of_the_main_session(agent):
    def script():
        yield Call("Agent", {"description": "look", "prompt": "Look at the parts", "run_in_background": False})
        yield from agent.read_until_folded()
        assert "Look at the parts" in agent.request
        assert "Never touch the ledger" not in agent.request and "<session_knowledge" not in agent.request
        yield from agent.read_back(1)
        yield Say("They are wombats.")
        assert "They are wombats." in agent.request and not agent.handle
        yield Say("Done.")

    agent.converse(script(), "Never touch the ledger")
    assert not agent.compactions and not agent.notices


def test_compact_folds_once_with_both_copies_of_the_mod_and_summarises_if_given_instructions(agent, developer, server):
    shutil.copytree(developer.project / ".claude/skills", developer.home / ".claude/skills")

    def script():
        for _ in range(3):
            yield agent.read(files=2)
        agent.claimed_tokens = 50_000  # so that no prompt folds it
        yield Say("Read them.")
        assert agent.handle and "Read them." in agent.request and not agent.compactions
        yield Say("Folded.")
        assert agent.compactions == 1
        yield Say("Summarised.")

    agent.converse(script(), "Read the parts", "/compact", "Go on", "/compact keep the names", "Go on again")
    folds = "SELECT count(*) FROM documents JOIN sessions ON sessions.id = session_id WHERE agent_session_id = %s"
    assert len(agent.notices) == 1 and server.sql(f"{folds} AND source LIKE 'folded%%'", [agent.session]) == [(1,)]


def test_with_summary_on_the_models_summary_precedes_each_fold(agent, developer):
    (developer.project / ".ctxbox.toml").write_text("summary = true")

    def script():
        for summaries in (1, 2, 3):
            yield from agent.read_until_folded()
            assert agent.compactions == summaries
            assert agent.request.index("Some work was done.") < agent.request.index("[ctxbox folded")
        assert agent.request.partition("[ctxbox folded")[0].count("This session is being continued") == 2
        yield from agent.read_back(1)
        yield Say("Done.")

    agent.converse(script(), "Read the parts")


def test_what_follows_a_reply_without_being_a_prompt_survives_a_fold(agent, developer):
    block = json.dumps({"decision": "block", "reason": "Run the linter first"})
    hook = {"type": "command", "command": f"test -e stopped || {{ touch stopped; echo '{block}'; }}"}
    settings = {"hooks": {"Stop": [{"hooks": [hook]}]}}
    (developer.project / ".claude/settings.local.json").write_text(json.dumps(settings))

    def script():
        for _ in range(3):
            yield agent.read(files=2)
        agent.claimed_tokens = FOLD_TOKENS + 1000
        yield Say("Finished.")
        assert agent.handle and agent.request.count("Run the linter first") >= 1
        yield Say("Linted.")

    agent.converse(script(), "Read the parts")
    assert not agent.compactions
