"""Fuzzes our parsers for crashes and slow patterns: time and memory at ten times the size, for the worst input found.

Each input repeats a short random motif of the marks that the parser looks for, since that is what makes a pattern
backtrack. The motifs that grow fastest are measured again, to rule out noise. Linear growth is about 10x.
"""

import argparse
import contextlib
import io
import json
import os
import random
import time
import tracemalloc

import zstandard

from benchmarks.rig import print_table
from ctxbox.agents.received import read_envelope
from ctxbox.base.errors import InvalidInputError
from ctxbox.client.hook.envelope import build_envelope
from ctxbox.compressor.digest.output import compress_output
from ctxbox.compressor.prose.shortening import Level, compress_prose
from ctxbox.outputs import chunking, terms
from ctxbox.redaction import redact
from ctxbox.routing import printing
from ctxbox.sandbox import wire
from ctxbox.sessions import observations as seen
from ctxbox.sessions.compactor import compact
from ctxbox.sessions.extraction import extract
from ctxbox.workspace.mirror import wire as upload

MARKS = [*" \t\n\r\"'`\\/.,:;=-_*#|&<>()[]{}$@!?%0a A中。，", "\n\n", "```", "\x1b[", "1.2", "://", "..."]
WORDS = """error Error: warning FAILED Traceback passed just really not never don't use instead of Let me Now I'll It
might be worth 不要 改用 好的 password= token Bearer -----BEGIN PRIVATE KEY----- eyJ ghp_ .env diff --git cat cd git
<<E $( sh -c"""
SHOWN_RATIO_MS = 2  # below this at the larger size, a ratio is noise


def stream_frames(text):
    content, decoder = text.encode(), wire.Decoder()
    inner = b"".join(b"O" + len(line).to_bytes(4) + line for line in content.splitlines()) + content[:9]
    stream = b"".join(b"\1\0\0\0" + len(part).to_bytes(4) + part for part in _pieces(inner, 999))
    with contextlib.suppress(wire.GarbledError):
        for piece in _pieces(stream, 4096):
            list(decoder.feed(piece))


def sync_upload(text):
    lines = enumerate(text.encode().splitlines())
    records = (
        upload.Record(upload.RecordKind.FILE, b"%09d" % n + line[:200], len(line)).encode() + line for n, line in lines
    )
    reader = upload.Reader(io.BytesIO(zstandard.compress(b"".join(records) + upload.END)))
    with contextlib.suppress(InvalidInputError):
        for record in reader.records():
            list(reader.content(record.size))


def hook_payload(text):
    call = {"tool_name": "Bash", "tool_input": {"command": text}, "tool_response": {"stdout": text}}
    payload = {"session_id": "s", "cwd": os.devnull, "hook_event_name": "PostToolUse"} | call
    for observation in read_envelope(build_envelope("codex", payload).to_line()).parsed.observations:
        extract(observation)


def _pieces(content, size):
    return (content[start : start + size] for start in range(0, len(content), size))


PARSERS = {  # each with a usual size, in characters
    "Stream frames": (stream_frames, 20_000),
    "Sync uploads": (sync_upload, 20_000),
    "Hook payloads, end to end": (hook_payload, 5000),
    "Prompts, to a snapshot": (lambda text: compact(extract(seen.Prompted(text))), 2000),
    "Command classification": (printing.whole_files, 500),
    "Redaction": (redact, 10_000),
    "Output compressor": (compress_output, 20_000),
    "Prose compressor": (lambda text: compress_prose(text, level=Level.TIGHT), 3000),
    "Passages and terms": (lambda text: [terms.terms(it.text) for it in chunking.split(text, headings=True)], 10_000),
}


def milliseconds(parse, text, rounds):
    times = []
    for _ in range(rounds):
        started = time.process_time()
        parse(text)
        times.append((time.process_time() - started) * 1000)
    return min(times)


def peak_bytes(parse, text):
    tracemalloc.start()
    parse(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def worst(parse, size, motifs):
    def texts(motif):
        start, body = motif
        return [start + (body * length)[:length] + "x" for length in (size, size * 10)]

    def growth(motif, rounds=1):
        small, large = (milliseconds(parse, text, rounds) for text in texts(motif))
        return large / max(small, SHOWN_RATIO_MS / 10), large, motif

    tried = sorted(map(growth, motifs), reverse=True)
    ratio, _, motif = max(growth(motif, 5) for *_, motif in tried[:8])
    small, large = (peak_bytes(parse, text) for text in texts(motif))
    slowest = max(large for _, large, _ in tried)
    return f"{size:,}", f"{ratio:.1f}x", f"{large / small:.1f}x", f"{slowest:,.0f}", json.dumps(motif)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="part of a parser's name")
    options = parser.parse_args()
    chance, tokens = random.Random(options.seed), [*MARKS, *WORDS.split(), *(f"{word} " for word in WORDS.split())]

    def motif(least):
        return "".join(chance.choice(chance.choice([MARKS, tokens])) for _ in range(chance.randint(least, 4)))

    motifs = [*(("", mark) for mark in tokens), *((motif(0), motif(1)) for _ in range(options.inputs))]
    header = ["Parser", "Usual size", "Worst growth in time", "Its memory", "Slowest at 10x, ms", "Start and motif"]
    print_table(header, ((name, *worst(*PARSERS[name], motifs)) for name in PARSERS if options.only in name))


if __name__ == "__main__":
    main()
