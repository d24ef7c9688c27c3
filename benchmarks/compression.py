"""What the compressor saves, and whether it loses anything.

The checks share no pattern with the compressor. Tokens are GPT-2's, which needs `tokenizers` 1.x and one download.
"""

import argparse
import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tokenizers import Tokenizer

from benchmarks.digest_needs import load_outputs
from ctxbox.base.text import head_and_tail, size
from ctxbox.compressor.digest.output import DEFAULT_LIMIT_BYTES, compress_output
from ctxbox.compressor.prose.shortening import Level, compress_prose

LARGE_BYTES = 20_000
COMPARED_CHARS = 160  # of an error line; some run to 200 KB

COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
CLOCK = re.compile(r"\d\d:\d\d:\d\d(?:,\d{3})?")
ERROR = re.compile(
    r"\b(?:ERROR|FAILED|FAIL|FATAL)\b|\b(?:error|fatal)(?:\[\w{1,9}\]| TS\d{4})?: |(?:Error|Exception): |^E   |失败"
)
PROTECTED = (
    re.compile(r"```.*?(?:```|\Z)", re.DOTALL),
    re.compile(r"`[^`\n]{1,500}`"),
    re.compile(r'"[^"\n]{1,500}"|“[^”\n]{1,500}”'),
    re.compile(r"[\w.~:-]{0,200}/[\w./-]{1,200}\w|\w{1,99}\.[a-z]{1,4}\b|\w{1,99}_\w{1,99}", re.ASCII),
    re.compile(r"\d+"),
    re.compile(r"(?i)\b(?:not|no|never|none|nor|without|cannot)\b|n['’]t\b|[不没无未勿]"),
    re.compile(r"(?m)^(?: {4}(?![ *\d-])|\t|>|\$ ).+"),
    re.compile(r"(?im)^.{0,500}?(?:warning:|security|irreversible|cannot be undone|permanently).*"),
)

Count = Callable[[str], int]


def table(title: str, heading: str, rows: Sequence[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {heading} |\n|{'---|' * (heading.count('|') + 1)}")
    for row in rows:
        print("| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row) + " |")


def saved(count: Count, before: Sequence[str], after: Sequence[str]) -> str:
    return f"{1 - sum(map(count, after)) / sum(map(count, before)):.1%}"


def records(path: Path) -> list[str]:
    return [json.loads(line)["text"] for line in path.read_text(encoding="utf-8").split("\n") if line]


def errors(text: str) -> set[str]:
    lines = (line[:COMPARED_CHARS] for line in COLOUR.sub("", text).split("\n"))
    return {CLOCK.sub("", line).strip() for line in lines if ERROR.search(line)}


def missing_errors(text: str, shorter: str) -> int:
    shown = CLOCK.sub("", COLOUR.sub("", shorter))
    return sum(error not in shown for error in errors(text))


def output_row(name: str, texts: list[str], tokens: Count) -> list[object]:
    digests = [compress_output(text) for text in texts]
    cuts = [head_and_tail(text, DEFAULT_LIMIT_BYTES) for text in texts]
    total = sum(len(errors(text)) for text in texts)
    return [
        *(name, sum(map(size, texts)), saved(size, texts, digests), saved(tokens, texts, digests)),
        *(total, total - sum(map(missing_errors, texts, digests))),
        *(saved(size, texts, cuts), total - sum(map(missing_errors, texts, cuts))),
    ]


def output_sets(data: Path | None) -> Iterator[tuple[str, list[str]]]:
    large = []
    for path in sorted((data / "outputs").iterdir()) if data else ():
        texts = records(path) if path.suffix == ".jsonl" else [path.read_bytes().decode(errors="replace")]
        large += [text for text in texts if size(text) > LARGE_BYTES]
        yield path.name + (f" ({len(texts)} outputs)" if len(texts) > 1 else ""), texts
    if large:
        yield f"**the {len(large)} outputs above 20 KB**", large


def prose_row(path: Path, level: Level, tokens: Count) -> list[object]:
    texts = records(path)
    results = [compress_prose(text, level=level) for text in texts]
    spans = changed = 0
    for text, result in zip(texts, results, strict=True):
        for pattern in PROTECTED:
            before, after = pattern.findall(text), iter(pattern.findall(result))
            spans += len(before)
            changed += not all(span in after for span in before)  # consumes `after`, so order counts too
    return [path.name, len(texts), level, saved(size, texts, results), saved(tokens, texts, results), spans, changed]


def cpu_seconds(function: Callable[..., object], *args: object, **options: object) -> float:
    start = time.process_time()
    function(*args, **options)
    return time.process_time() - start


def speed_rows() -> Iterator[list[object]]:
    names = ("service-log", "make-gcc-two-errors", "unittest-verbose", "git-diff", "sqlite-csv", "grep-too-many-hits")
    shapes = {output.name: output.text for output in load_outputs() if output.name in names}
    for name, piece in {**shapes, "one line": "lorem ipsum ", "nested JSON": '{"a":['}.items():
        small, large = (cpu_seconds(compress_output, piece * (mb * 10**6 // size(piece))) for mb in (2, 10))
        yield [name, f"{large:.2f}", f"{large / small:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with outputs/ and replies/")
    data = parser.parse_args().data
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2").compile()

    def tokens(text: str) -> int:
        return len(tokenizer.encode(text).ids)

    table(
        f"Tool output, limit {DEFAULT_LIMIT_BYTES:,} bytes",
        "Output | Bytes | Bytes saved | GPT-2 tokens saved | Distinct error lines | Kept verbatim"
        " | Head and tail: bytes saved | Head and tail: error lines kept",
        [output_row(name, texts, tokens) for name, texts in output_sets(data)],
    )
    if data:
        replies = sorted((data / "replies").glob("*.jsonl"))
        table(
            "Prose, each reply on its own",
            "Set | Replies | Level | Bytes saved | GPT-2 tokens saved | Protected spans | Failed checks",
            [prose_row(path, level, tokens) for path in replies for level in Level],
        )
    table("Speed", "Shape | CPU seconds for 10 MB | Against 2 MB (5 is linear)", list(speed_rows()))


if __name__ == "__main__":
    main()
