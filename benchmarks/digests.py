"""How often a digest has what its reader needs, beside the output's head and tail and an earlier compressor."""

import argparse
import json
import random
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.digest_claims import claims
from benchmarks.digest_needs import Output, load_outputs, load_public_outputs
from ctxbox.agents.table import load_agent
from ctxbox.base.text import head, head_and_tail, size
from ctxbox.compressor.digest.output import DEFAULT_LIMIT_BYTES
from ctxbox.config.project import ProjectConfig
from ctxbox.routing.results import shorter_result
from ctxbox.sessions.observations import Shell, ToolFinished

HANDLE_BYTES = 80
LARGE_BYTES = 10_000_000
# Runs in its own process, so that another checkout's compressor can be imported under the same name.
COMPRESS = """
import json, sys, time
sys.path[:0] = sys.argv[1:]
from ctxbox.client.commands.compress import compress_output
for text in json.load(sys.stdin):
    start = time.process_time()
    print(json.dumps([compress_output(text), time.process_time() - start]))
"""
# Prints by how many megabytes the process grows at its peak. It needs Linux.
GROWTH = """
import re, sys
from ctxbox.client.commands.compress import compress_output
def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) // 1024
text = sys.stdin.read()
with open("/proc/self/clear_refs", "w") as peak:
    peak.write("5")
before = megabytes("VmRSS")
compress_output(text)
print(megabytes("VmHWM") - before)
"""


def compress(texts: Sequence[str], checkout: Path | None = None) -> list[tuple[str, float]]:
    """Each text's digest, and the seconds of CPU that it took."""
    command = [sys.executable, "-c", COMPRESS, *([str(checkout / "service")] if checkout else [])]
    printed = subprocess.run(command, input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True).stdout
    return [tuple(json.loads(line)) for line in printed.splitlines()]


def print_needs(outputs: Sequence[Output], baseline: Path | None) -> None:
    texts = [output.text for output in outputs]
    ours = [digest for digest, _ in compress(texts)]
    methods = {"Digest": ours}
    if baseline:
        methods["The baseline's digest"] = [digest for digest, _ in compress(texts, baseline)]
    methods["Head and tail, 7,500 bytes"] = [head_and_tail(text, DEFAULT_LIMIT_BYTES) for text in texts]
    methods["Head and tail, the digest's size"] = list(map(head_and_tail, texts, map(size, ours)))
    print("| Method | Need met | Median bytes | Each green run, with its handle |\n|---|---|---|---|")
    for title, digests in methods.items():
        pairs = list(zip(outputs, digests, strict=True))
        served = sum(output.is_served_by(digest) for output, digest in pairs)
        green = ", ".join(f"{size(digest) + HANDLE_BYTES:,}" for output, digest in pairs if output.is_green)
        print(f"| {title} | {served} of {len(outputs)} | {statistics.median(map(size, digests)):,.0f} | {green} |")
    for output, digest in zip(outputs, ours, strict=True):
        for need in output.needs:
            if missing := need.missing(digest):
                print(f"{output.name}: {need.what}: {len(missing)} of {len(need.facts)} missing")
    checked = [(o.name, *claim) for o, digest in zip(outputs, ours, strict=True) for claim in claims(o.text, digest)]
    refuted = [f"\n{name}: {said}" for name, said, is_true in checked if not is_true]
    print(f"{len(checked):,} counts, ranges and lists were checked; {len(refuted)} are false", *refuted)


def print_hook(outputs: Sequence[Output]) -> None:
    """Whether the hook's replacement lacks a needed fact that Claude Code would have shown by itself."""
    limits = load_agent("claude-code").limits
    replaced = 0
    worse = []
    for output in outputs:
        shown_bytes = limits.shown_of_command(size(output.text))
        shorter = shorter_result(ToolFinished(Shell("make"), output.text), shown_bytes, ProjectConfig(), verbatim=True)
        if shorter and not shorter.lossless:
            replaced += 1
            alone = head(output.text, shown_bytes)
            if any(set(need.missing(shorter.text)) - set(need.missing(alone)) for need in output.needs):
                worse.append(output.name)
    print(f"The hook digests {replaced}; {len(worse)} lack something that the agent would have seen", *worse)


def large_outputs() -> dict[str, str]:
    draw = random.Random(1)
    words = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(3000)]

    def clock(n: int) -> str:
        return f"2031-05-06 {n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}"

    def record(n: int) -> str:
        return json.dumps({"id": n, "name": draw.choice(words), "state": "paid", "total": draw.randrange(9000)})

    lines = {
        "Server log": lambda n: f"{clock(n)} INFO GET /items/{n} 200 {draw.randrange(90)} ms {draw.getrandbits(64):x}",
        "Test run": lambda n: f"tests/test_{words[n // 90 % 3000]}.py::test_{draw.choice(words)}_{n} PASSED",
        "Compiler errors": lambda n: f"src/{draw.choice(words)}.c:{n}:1: error: '{draw.choice(words)}' undeclared",
        "Search hits": lambda n: f"src/{words[n // 90 % 3000]}.py:{n}:    total = {draw.choice(words)}(rows)",
        "CSV": lambda n: f"{n},{draw.choice(words)},paid,{draw.random() * 900:.2f}" if n else "id,name,state,total",
        "JSON lines": record,
        "Prose": lambda n: " ".join(draw.choices(words, k=draw.randrange(4, 16))),
    }
    texts = {}
    for title, line in lines.items():
        count = LARGE_BYTES * 100 // sum(len(line(n)) + 1 for n in range(100_000, 100_100))
        texts[title] = "\n".join(map(line, range(count)))
    texts["JSON"] = "[" + texts["JSON lines"].replace("\n", ",") + "]"
    return texts


def print_speed(baseline: Path | None) -> None:
    print("| 10 MB of | Seconds of CPU | The baseline's | Megabytes added |\n|---|---|---|---|")
    for title, text in large_outputs().items():
        before = f"{compress([text], baseline)[0][1]:.2f}" if baseline else ""
        growth = subprocess.check_output([sys.executable, "-c", GROWTH], input=text, text=True).strip()
        print(f"| {title} | {compress([text])[0][1]:.2f} | {before} | {growth} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--public", type=Path, help="a folder with the clones that public.toml names, as owner+name")
    parser.add_argument("--held-out", action="store_true", help="use the part that development must not see")
    parser.add_argument("--baseline", type=Path, help="another checkout, whose compressor is run too")
    parser.add_argument("--speed", action="store_true", help="measure CPU time and memory on generated outputs instead")
    arguments = parser.parse_args()
    if arguments.speed:
        print_speed(arguments.baseline)
        return
    outputs = load_public_outputs(arguments.public) if arguments.public else load_outputs()
    outputs = [output for output in outputs if output.held_out == arguments.held_out]
    print_needs(outputs, arguments.baseline)
    print_hook(outputs)


if __name__ == "__main__":
    main()
