"""Follows docs/quickstart.md with the real Claude Code. The mock model makes the calls that the page shows."""

import json
import re
import shutil

import httpx2

from tests.support.docs import examples
from tests.support.long_sessions import LongSession
from tests.support.real_agents import Call, Say
from tests.support.server import REPOSITORY, eventually

PAGE = "quickstart.md"
FOLDERS = ("benchmarks/digest_corpus", "service/ctxbox/folding")


def blocks(language):
    return iter([text.strip() for page, text in examples(language) if page == PAGE])


def assert_shows(shown, text):
    """`…` in the page stands for any text."""
    pattern = ".*".join(re.escape(part.strip("\n")) for part in shown.split("…"))
    assert re.search(pattern, text, re.DOTALL), f"the page has:\n{shown}\nbut it was:\n{text}"


def results(agent):
    """The text of each tool result in the latest request."""
    contents = (message["content"] for message in json.loads(agent.request)["messages"])
    found = [block for content in contents if isinstance(content, list) for block in content]
    texts = [block["content"] for block in found if block["type"] == "tool_result"]
    return [text if isinstance(text, str) else "\n".join(part["text"] for part in text) for text in texts]


def call_of(shown, handle):
    tool, arguments = shown.replace("out_…", handle).split(" ", 1)
    return Call(tool, json.loads(arguments))


def test_the_quickstart_gives_the_replies_that_it_shows(developer, user):
    for folder in FOLDERS:
        shutil.copytree(REPOSITORY / folder, developer.project / folder, ignore=shutil.ignore_patterns("__pycache__"))
    install, look = blocks("sh")
    scripts = blocks("python")
    shown = blocks("text")
    prompts = re.findall(r"^> (.+)", (REPOSITORY / "docs" / PAGE).read_text(), re.MULTILINE)
    developer.run("sh", "-ec", install.removeprefix("scripts/up"))  # the test's server stands in for the stack
    agent = LongSession(developer)

    def script():
        for code in scripts:
            yield Call("ctx_execute", {"language": "python", "code": code})
            reply = results(agent)[-1]
            assert_shows(next(shown), reply)
            yield Say("There it is.")
        yield call_of(next(shown), re.search(r"out_\w{16}", reply)[0])
        assert_shows(next(shown), results(agent)[-1])
        yield Say("There they are.")

        files = sorted((developer.project / FOLDERS[1]).rglob("*.py"))
        for first, *others in (files[start : start + 6] for start in range(0, len(files), 6)):
            beside = tuple(Call("Read", {"file_path": str(file)}) for file in others)
            yield Call("Read", {"file_path": str(first)}, beside=beside)
        yield Say("I have read them.")

        assert_shows(next(shown), eventually(lambda: agent.notices)[0])
        assert_shows(next(shown), results(agent)[0])
        assert "479284" not in "".join(results(agent)[1:])
        yield call_of(next(shown), agent.handle)
        assert_shows(next(shown), results(agent)[-1])
        yield Say("That was the first script.")

    agent.converse(script(), *prompts)
    assert next(shown, None) is None and not agent.compactions

    address = developer.run("sh", "-ec", look).stdout.split()[-1]
    with httpx2.Client(follow_redirects=True) as browser:
        browser.post(f"{address}/sign-in", data={"token": user.token})
        overview = browser.get(address).text
    assert "Which three commands" in overview and "ctx_execute" in overview
