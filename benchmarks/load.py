"""A team at work: each developer sends a hook event every 2 s and runs a script every 10 s, and one of them floods.

Developers' own languages go round all 11. Six calls in ten are in that one, three in shell and one in any; with
`--any-language`, all are in any. Each has a history of 500 such calls, but no container is running at the outset.
They arrive within 30 s and start a conversation, give a prompt 3 s before every sixth call, and clear the conversation
after 30 calls. Events are posted as the hook posts them, since hooks run on laptops. The clients share the server's
cores, and count in its CPU. A wrong answer, a lost event, or any failure but the flooder's "busy" ends the run.
"""

import argparse
import asyncio
import itertools
import json
import random
import statistics
import time
import uuid
from collections import Counter

import psutil

from benchmarks.execution import SCRIPTS, docker_run
from benchmarks.rig import print_table, running_server, settle
from tests.support.payloads import envelope
from tests.support.projects import commit_all, write
from tests.support.server import docker, text_of

HOOK_SECONDS, CALL_SECONDS, FLOOD_CALLS = 2, 10, 100
ARRIVAL_SECONDS, THINKING_SECONDS = 30, 3
HISTORY_CALLS, CALLS_PER_PROMPT, CALLS_PER_CONVERSATION = 500, 6, 30
COMPILED = ("go", "rust")
PRINT_NAME = {  # each prints its workspace's name.txt, then NONCE
    "python": "print(open('name.txt').read() + 'NONCE')",
    "shell": "echo $(cat name.txt)NONCE",
    "javascript": "console.log(fs.readFileSync('name.txt') + 'NONCE')",
    "typescript": "const name: string = fs.readFileSync('name.txt', 'utf8'); console.log(name + 'NONCE')",
    "ruby": "puts File.read('name.txt') + 'NONCE'",
    "php": "echo file_get_contents('name.txt'), 'NONCE';",
    "perl": "open F, 'name.txt'; print <F>, 'NONCE'",
    "r": "cat(readLines('name.txt', warn = FALSE), 'NONCE', sep = '')",
    "elixir": 'IO.puts(File.read!("name.txt") <> "NONCE")',
    "go": 'package main\nimport "os"\n'
    'func main() { b, _ := os.ReadFile("name.txt"); os.Stdout.Write(append(b, "NONCE"...)) }',
    "rust": 'fn main() { println!("{}NONCE", std::fs::read_to_string("name.txt").unwrap()) }',
}


class Developer:
    def __init__(self, server, number, any_language):
        self.user, self.port, self.random = server.user(), server.port, random.Random(number)
        self.project = commit_all(write(server.root / self.user.name, {"name.txt": self.user.name, "s.py": "print(1)"}))
        self.own = None if any_language else list(SCRIPTS)[number % len(SCRIPTS)]
        self.calls, self.hooks, self.flood = [], [], Counter()
        self.conversation = uuid.uuid4().hex
        server.sql(
            """INSERT INTO executions (id, user_id, started_at, tool, language, outcome, warm, duration_ms,
                script_bytes, output_bytes, returned_bytes)
            SELECT gen_random_uuid(), id, now() - interval '1 day', 'history', language, 'succeeded', false, 0, 0, 0, 0
            FROM users, unnest(%s::text[]) AS language WHERE name = %s""",
            [[self.language() for _ in range(HISTORY_CALLS)], self.user.name],
        )
        self.arrival = self.random.uniform(0, ARRIVAL_SECONDS)

    def language(self):
        own, other = self.own, self.random.choice(list(SCRIPTS))
        return self.random.choices([own, "shell", other], [6, 3, 1])[0] if own else other

    async def every(self, seconds, action, until):
        """From their arrival, on the clock, whether or not the last has been answered."""
        due = time.monotonic() + self.arrival
        async with asyncio.TaskGroup() as tasks:
            while due < until:
                await asyncio.sleep(due - time.monotonic())
                tasks.create_task(action())
                due += seconds

    async def work(self, until):
        numbers = itertools.count()
        async with self.user.http(self.project) as client:
            await self.every(CALL_SECONDS, lambda: self.step(client, next(numbers)), until)

    async def step(self, client, number):
        if number % CALLS_PER_CONVERSATION == 0:
            if number:
                await self.event("SessionEnd")
                self.conversation = uuid.uuid4().hex
            await self.event("SessionStart.clear" if number else "SessionStart", answer=True)
        if number % CALLS_PER_PROMPT == 0:
            await self.event("UserPromptSubmit", answer=True)
        await asyncio.sleep(THINKING_SECONDS)
        await self.call(client)

    async def call(self, client):
        language = self.language()
        script, expected = self.script(language)
        started = time.perf_counter()
        printed = text_of(await client.call_tool("ctx_execute", script))
        self.calls.append((language, (time.perf_counter() - started) * 1000))
        assert printed.strip() == expected, (language, printed)

    async def flood_until(self, until, per_second):
        async def call_again_and_again():
            while time.monotonic() < until:
                await self.flood_call()

        if per_second:
            await self.every(1 / per_second, self.flood_call, until)
        else:
            await asyncio.gather(*(call_again_and_again() for _ in range(FLOOD_CALLS)))

    async def flood_call(self):
        script, expected = self.script("python")
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "ctx_execute", "arguments": script},
        }
        reply = await self.post("/mcp", json.dumps(call))
        assert expected in reply or "Busy: " in reply, reply[-500:]
        self.flood["served" if expected in reply else "busy"] += 1

    async def hook(self):
        edit = {"file_path": f"{self.user.name}/{uuid.uuid4().hex}.py"}
        started = time.perf_counter()
        await self.event("PostToolUse.Edit", tool_input=edit)
        self.hooks.append((time.perf_counter() - started) * 1000)

    async def event(self, name, *, answer=False, **fields):
        folder = str(self.project)
        sent = json.loads(envelope(name, session_id=self.conversation, cwd=folder, **fields))
        reply = await self.post("/v1/hooks" + "?answer=1" * answer, json.dumps(sent | {"root": folder}))
        assert '"skipped":[]' in reply, reply

    def script(self, language):
        nonce = uuid.uuid4().hex
        return {"language": language, "code": PRINT_NAME[language].replace("NONCE", nonce)}, self.user.name + nonce

    async def post(self, path, body):
        """On a bare socket: with hundreds of calls open, a client library would be the largest load on the machine."""
        headers = self.user.headers(self.project) | {"Content-Length": len(body.encode()), "Connection": "close"}
        headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        try:
            writer.write(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{head}\r\n{body}".encode())
            return (await reader.read()).decode()
        finally:
            writer.close()


async def idle_docker_run(project):
    times = []
    for _ in range(7):
        await settle()
        started = time.perf_counter()
        await docker_run(project, "python")()
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


async def server_sizes(server, seconds):
    """In MB, for each tenth of the run: the largest."""
    process, tenths = psutil.Process(server.process.pid), [0] * 10
    for sample in range(100):
        await asyncio.sleep(seconds / 100)
        tenths[sample // 10] = max(tenths[sample // 10], round(process.memory_info().rss / 1e6))
    return tenths


async def pool_size(server):
    """What the whole machine gets back when the waiting containers go, so the engine's share counts too."""
    await asyncio.sleep(10)
    waiting, before = server.containers("status=running"), psutil.virtual_memory().available
    docker("rm", "--force", *waiting)
    await asyncio.sleep(3)
    return f"{(psutil.virtual_memory().available - before) / 1e6:,.0f} MB in {len(waiting)} containers"


def p95(times):
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def spread(times):
    return f"{statistics.median(times):,.0f} ms; p95 {p95(times):,.0f} ms; {len(times):,} in all"


def cpu_seconds(server):
    """So far, by who has used them. A process of the engine or of Postgres counts its children that have ended."""
    times = psutil.cpu_times()
    used = Counter(machine=times.user + times.nice + times.system + times.irq + times.softirq)
    parts = {"dockerd": "engine", "containerd": "engine", "postgres": "Postgres"}
    for process in psutil.process_iter(["name", "cpu_times"]):
        if process.info["name"] in parts and process.info["cpu_times"]:
            used[parts[process.info["name"]]] += sum(process.info["cpu_times"][:4])
    used["server"] = sum(psutil.Process(server.process.pid).cpu_times()[:2])
    used["clients"] = time.process_time()
    return used


async def cpu_and_runs_after(seconds, server, team):
    await asyncio.sleep(seconds)
    return cpu_seconds(server)["machine"], runs_of(team)


def runs_of(team):
    return sum(len(each.calls) + each.flood["served"] for each in team)


async def measure(server, options):
    """The figures by their labels, and the machine's CPU seconds for each run."""
    team = [Developer(server, number, options.any_language) for number in range(options.developers)]
    flooder, others = (None, team) if options.no_flood else (team[-1], team[:-1])
    baseline, seconds = await idle_docker_run(team[0].project), options.minutes * 60
    until = time.monotonic() + seconds
    work = [*(each.every(HOOK_SECONDS, each.hook, until) for each in team), *(each.work(until) for each in others)]
    work += [flooder.flood_until(until, options.flood_rate)] if flooder else []
    before = cpu_seconds(server)
    halfway = cpu_and_runs_after(seconds / 2, server, team)
    sizes, (early_cpu, early_runs), *_ = await asyncio.gather(server_sizes(server, seconds), halfway, *work)
    after = cpu_seconds(server)
    used = after - before
    elapsed = time.monotonic() - until + seconds
    pool = await pool_size(server)

    events = "SELECT name, count(*) FROM events e JOIN sessions s ON s.id = session_id JOIN users u ON u.id = user_id"
    stored = dict(server.sql(f"{events} AND starts_with(text, name) WHERE category = 'file' GROUP BY 1"))
    assert stored == {each.user.name: len(each.hooks) for each in team}
    warm = "SELECT avg(warm::int) FROM executions JOIN users u ON u.id = user_id WHERE name = ANY(%s)"
    ((hit_rate,),) = server.sql(f"{warm} AND tool <> 'history'", [[each.user.name for each in others]])
    calls = [call for each in others for call in each.calls]
    interpreted = [ms for language, ms in calls if language not in COMPILED]
    flood = flooder.flood if flooder else Counter()
    runs = runs_of(team)
    late_cpu = (after["machine"] - early_cpu) / (runs - early_runs)
    machine = used.pop("machine")
    used["sandboxes and their runtime"] = machine - used.total()
    return [
        ("Others' calls, interpreted: median", spread(interpreted)),
        ("Idle `docker run --rm`", f"{baseline:,.0f} ms"),
        ("The median against that (target: under 1x)", f"{statistics.median(interpreted) / baseline:.2f}x"),
        ("The p95 against that (target, with no flood: 1x)", f"{p95(interpreted) / baseline:.2f}x"),
        ("Others' calls, Go and Rust: median", spread([ms for language, ms in calls if language in COMPILED])),
        ("Hook events: median", spread([ms for each in team for ms in each.hooks])),
        ("Others' calls that found a container waiting (target: 95%)", f"{hit_rate:.1%}"),
        ("The flooder's calls", f"{flood['served']:,} served, {flood['busy']:,} busy"),
        ("Runs a second; CPU in use", f"{runs / elapsed:.1f}; {machine / elapsed / psutil.cpu_count():.0%}"),
        ("The machine's CPU for each run", f"{machine / runs * 1000:.0f} ms"),
        ("Of that, in ms", ", ".join(f"{part} {spent / runs * 1000:.0f}" for part, spent in used.most_common())),
        ("The same in the second half, once the pool has filled", f"{late_cpu * 1000:.0f} ms"),
        ("Server's MB, by tenths of the run (target: under 300)", " ".join(map(str, sizes))),
        ("The pool at the end", pool),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--developers", type=int, default=25)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--no-flood", action="store_true")
    parser.add_argument("--flood-rate", type=float, help="calls a second, answered or not; default: keep 100 open")
    parser.add_argument("--any-language", action="store_true")
    parser.add_argument("--pool-size", type=int, help="default: the server's")
    options = parser.parse_args()
    with running_server(pool_size=options.pool_size) as server:
        rows = asyncio.run(measure(server, options))
    print_table([f"{options.developers} developers, {options.minutes:g} minutes", "Measured"], rows)


if __name__ == "__main__":
    main()
