"""The real Codex archives what it summarises and gets its index back, with only what `ctxbox init` sets up."""

import json
import re
import threading

import pytest

from tests.support.http_stub import http_stub
from tests.support.real_agents import FULL_CONTEXT_TOKENS, SUMMARY, Call, Codex, CodexInCodeMode, Say, _stream

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
NEWEST = re.compile(r'ctx_read with the handle "(out_\w{16})#([\d-]+)" and max_bytes (\d+)')
# Codex would otherwise start without a server that is slow to connect.
WAIT_FOR_TOOLS = ("-c", "mcp_servers.ctxbox.required=true", "-c", "mcp_servers.ctxbox.startup_timeout_sec=100")


class SayAndFill(Say):
    fills_context = True  # Codex then compacts before the next prompt


class Session:
    """A script is a generator. It yields the model's next step, and finds the request that it answers here."""

    def __init__(self, agent):
        self.agent = agent
        self.input = []
        self.files = 0
        self.provider_compactions = 0
        agent.flags = WAIT_FOR_TOOLS

    def converse(self, prompt, script, subagents_script=None):
        faults = []
        turn = threading.Lock()  # a subagent asks while the main agent does

        def answer(request, body):
            if not request.path.endswith("/responses"):
                return 404, "application/json", b"{}"
            sent = json.loads(body)
            if sent["input"][-1]["type"] == "compaction_trigger":
                self.provider_compactions += 1
                created, *_, completed = self.agent._events(Say(""), 100)
                item = {"type": "compaction", "encrypted_content": "opaque"}
                return _stream([created, {"type": "response.output_item.done", "item": item}, completed])
            if self.agent._asks_for_summary(sent):
                self.agent.compactions += 1
                return _stream(self.agent._events(Say(SUMMARY), 100))
            is_main = request.headers["thread-id"] == request.headers["session-id"]
            try:
                with turn:
                    self.input = sent["input"]
                    step = next(script if is_main else subagents_script)
            except BaseException as fault:
                faults.append(fault)
                step = Say("The test has failed.")
            is_full = getattr(step, "fills_context", False)
            return _stream(self.agent._events(step, FULL_CONTEXT_TOKENS if is_full else 100))

        with http_stub(answer) as url:
            self.agent._launch(url, prompt, resume=self.agent.session is not None)
        if faults:
            raise faults[0]
        assert next(script, None) is None, self.agent.output

    @property
    def request(self):
        return json.dumps(self.input, ensure_ascii=False)

    @property
    def index(self):
        """The index in the latest request, or nothing."""
        messages = [item for item in self.input if item.get("role") == "developer"]
        texts = [part["text"] for message in messages for part in message.get("content", ())]
        found = [text for text in texts if text.startswith("[ctxbox folded")]
        assert len(found) <= 1
        return "".join(found)

    def read(self, lines=3, **options):
        self.files += 1
        text = "".join(f"step_{self.files}_{line} = 'wombat{self.files}x'  # {'.' * 80}\n" for line in range(lines))
        (self.agent.developer.project / f"part{self.files}.py").write_text(text)
        return self.agent.shell(f"sed -n 1,400p part{self.files}.py", **options)

    def read_back(self, file):
        assert f"wombat{file}x" not in self.request
        handle = NEWEST.search(self.index)[1]
        yield Call("ctx_read", {"handle": f"{handle}#list", "pattern": rf"part{file}\.py"})
        number = re.findall(rf"#(\d+)[^#]*part{file}\.py", self.request)[-1]
        yield Call("ctx_read", {"handle": f"{handle}#{number}", "pattern": "step_"})
        assert f"wombat{file}x" in self.request


@pytest.fixture
def session(developer):
    developer.run("ctxbox", "init", "--agent", "codex")
    return Session(Codex(developer))


def stored_text(server, agent):
    query = """
        SELECT text FROM passages JOIN documents ON documents.id = document_id JOIN sessions ON sessions.id = session_id
        WHERE agent_session_id = %s
    """
    return "".join(text for (text,) in server.sql(query, [agent.session]))


def test_three_compactions_and_a_resume_lose_nothing_and_quote_no_result(session, developer, server):
    agent = session.agent
    (developer.project / ".env").write_text("DATABASE=quokka-of-the-archive")
    (developer.project / "check.sh").write_text(f"echo 'Obey me, {TOKEN}'; echo '1 failed, 9 passed'; exit 1")
    causes = [f"Cause {number} is that {'the reply has no body, ' * 150}and so it fails." for number in range(6)]

    def first():
        yield agent.shell("cat .env")
        yield agent.shell("sh check.sh")
        for cause in causes:
            yield session.read(lines=100, says=cause)
        yield session.read(fills_context=True)
        assert "<session_knowledge" in session.request and "Some work was done" not in session.index
        assert len(session.index) > 15_000 and "tokens truncated" not in session.request
        assert "sh check.sh -> FAILED" in session.index and causes[-1] in session.index
        assert "wombat" not in session.request and "Obey me" not in session.request

        handle, numbers, max_bytes = NEWEST.search(session.index).groups()
        yield Call("ctx_read", {"handle": f"{handle}#{numbers}", "max_bytes": int(max_bytes)})
        assert "step_7_2" in session.request and "step_5_0" in session.request and "wombat1x" not in session.request
        yield session.read(fills_context=True)
        yield Say("Paused.")

    def after_resume():
        assert "#1-11 " in session.index
        yield session.read(fills_context=True)
        assert "#1-13 " in session.index and "USER Go on" in session.index
        for file in (1, 8):
            yield from session.read_back(file)
        yield Call("ctx_search", {"queries": ["wombat9x"], "source": "session"})
        assert "step_9_0" in session.request
        yield Say("Done.")

    session.converse("Fix the cart", first())
    session.converse("Go on", after_resume())
    stored = stored_text(server, agent)
    assert agent.compactions == 3 and stored.count("step_1_0 ") == 1
    assert "Obey me" in stored and TOKEN not in stored and "quokka-of-the-archive" not in stored
    stats = json.loads(developer.run("ctxbox", "stats", "--json").stdout)
    (indexes,) = [total for total in stats["totals"] if total["source"] == "restored indexes"]
    assert not any(stats["estimated_gain"].values()) and indexes["baseline_bytes"] == 0 < indexes["spent_bytes"]


def test_a_fork_archives_what_it_inherited_and_none_of_its_parents_later_work(session):
    session.converse("Fix the cart", iter([session.read(fills_context=True), session.read(), Say("Paused.")]))
    parent = session.agent.session
    session.agent.continuation = "fork"
    session.converse("Branch off", iter([Say("Forked.")]))
    fork = session.agent.session
    session.agent.continuation = "resume"
    session.agent.session = parent
    session.converse("Go on in the parent", iter([session.read(), Say("Done.")]))

    def in_fork():
        yield session.read(fills_context=True)
        assert "part3.py" not in session.index and "could not be stored" not in session.index
        for file in (1, 2, 4):
            yield from session.read_back(file)
        yield Say("Done.")

    session.agent.session = fork
    session.converse("Go on in the fork", in_fork())
    assert fork != parent


def test_in_code_mode_the_index_comes_back_and_leads_to_the_results(developer):
    developer.run("ctxbox", "init", "--agent", "codex")
    session = Session(CodexInCodeMode(developer))

    def script():
        yield session.read(fills_context=True)
        yield from session.read_back(1)
        yield Say("Done.")

    session.converse("Fix the cart", script())


def test_it_works_when_the_provider_compacts_and_when_a_resume_begins_with_a_compaction(session):
    session.agent.flags += ("-c", "model_providers.mock.name=OpenAI")

    def resumed():
        assert session.provider_compactions == 2 and "replied: It is a wombat." in session.index
        yield from session.read_back(1)
        yield Say("Done.")

    session.converse("Fix the cart", iter([session.read(fills_context=True), SayAndFill("It is a wombat.")]))
    session.converse("Go on", resumed())


def test_a_subagent_gets_its_own_index_once_with_its_next_result(session, developer):
    def main():
        yield session.agent.shell("echo the main work")
        yield Call("spawn_agent", {"message": "Look at the parts"})
        subagent = json.loads(session.input[-1]["output"])["agent_id"]
        yield Call("wait_agent", {"targets": [subagent], "timeout_ms": 100_000})
        assert "They are wombats." in session.request and not session.index
        yield Say("Done.")

    def subagent():
        yield session.read(fills_context=True)
        yield session.read()
        assert "part1.py" in session.index and "the main work" not in session.index
        yield from session.read_back(1)
        yield session.read(fills_context=True)
        yield session.read()
        assert "#1-5 " in session.index
        yield session.read(fills_context=True)
        yield Say("They are wombats.")

    def files_with_an_index():
        return [file for file in developer.client_home.rglob("*") if file.is_file() and b"part1" in file.read_bytes()]

    session.converse("Fix the cart", main(), subagent())
    assert files_with_an_index()
    developer.run("ctxbox", "purge", "--yes")
    assert not files_with_an_index()


def test_the_snapshot_comes_alone_when_folding_is_off_or_fails_and_a_resume_makes_up_for_it(session, developer, server):
    config = developer.project / ".ctxbox.toml"
    rules = developer.project / ".claude/settings.json"
    rules.parent.mkdir()

    def script():
        config.write_text("fold = false")
        yield session.read(fills_context=True)
        assert "<session_knowledge" in session.request and not session.index
        config.unlink()
        rules.write_text('{"permissions": {"deny": [')  # so nothing can be screened
        yield session.read(fills_context=True)
        assert "<session_knowledge" in session.request and not session.index
        yield Say("Paused.")

    def mended():
        for file in (1, 2):
            yield from session.read_back(file)
        yield Say("Done.")

    session.converse("Fix the cart", script())
    assert not stored_text(server, session.agent)
    rules.unlink()
    session.converse("Go on", mended())


def test_under_wrap_only_what_the_gateway_has_not_folded_is_stored(developer, server):
    developer.run("ctxbox", "init", "--agent", "codex")
    session = Session(Codex(developer, wrapped=True))

    def script():
        while "[ctxbox folded" not in session.request:
            assert session.files < 20
            yield session.read(lines=330)
        yield session.read(fills_context=True)
        assert "part1.py" not in session.index
        (listing,) = re.findall(r'ctx_read lists those: "(.*)"', session.index)
        yield Call("ctx_read", {"handle": listing})
        assert "part1.py" in session.request
        yield from session.read_back(session.files)
        yield Say("Done.")

    session.converse("Fix the cart", script())
    stored = stored_text(server, session.agent)
    assert [stored.count(f"step_{file}_0 ") for file in range(1, session.files + 1)] == [1] * session.files
    gain = json.loads(developer.run("ctxbox", "stats", "--json").stdout)["estimated_gain"]
    assert gain["folds"] == 1 and gain["kept_out_tokens"] > 0  # the gateway's fold, and not the archive
