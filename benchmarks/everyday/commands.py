"""The command line."""

from benchmarks.everyday.agents import BUILD_LOG
from benchmarks.everyday.desk import BARE_PYTHON, Row, program
from tests.support.projects import write


async def each(desk):
    developer = desk.developer(desk.mounting_user)
    write(developer.project, {"build.log": BUILD_LOG})
    developer.hook("UserPromptSubmit", prompt="Why is the build slow?")

    def ctxbox(*arguments, input="", cwd=developer.project, env=developer.env):
        return program(developer.bin / "ctxbox", *arguments, input=input, cwd=cwd, env=env)

    cases = [  # the name, the action, how often in a day, and the target
        ("`ctxbox --help`", ctxbox("--help"), 2, 8),
        ("`ctxbox run`, 30 KB of output", ctxbox("run", "--", "cat", "build.log"), 20, None),
        ("`ctxbox compress`, 30 KB", ctxbox("compress", "--kind=output", input=BUILD_LOG), 2, None),
        ("`ctxbox stats`", ctxbox("stats"), 2, None),
        ("`ctxbox sessions show`", ctxbox("sessions", "show", "s1"), 2, None),
    ]
    for size in ("small", "large"):
        for way, user in (("mounted", desk.mounting_user), ("mirrored", desk.mirroring_user)):
            action = ctxbox("exec", "python", input="print(1)", cwd=getattr(desk, size), env=user.env)
            cases.append((f"`ctxbox exec`: {size}, {way}", action, 5, None))
    *times, bare = await desk.medians(*(action for _, action, _, _ in cases), BARE_PYTHON)
    for (name, _, per_day, target), seconds in zip(cases, times, strict=True):
        yield Row(name, seconds, "`python3`", bare, per_day, target)

    async def start_bridge():
        async with developer.bridge() as client:
            await client.list_tools()

    (seconds,) = await desk.medians(start_bridge)
    yield Row("Starting `ctxbox mcp`, listing its tools and ending it", seconds, "`python3`", bare, 8)
