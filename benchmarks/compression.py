"""What shortening prose saves, and whether it loses anything.

The checks share no pattern with the compressor. Tokens are GPT-2's, which needs `tokenizers` 1.x and one download.
"""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from tokenizers import Tokenizer

from ctxbox.base.text import size
from ctxbox.compressor.prose.shortening import Level, compress_prose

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with replies/")
    data = parser.parse_args().data
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2").compile()

    def tokens(text: str) -> int:
        return len(tokenizer.encode(text).ids)

    replies = sorted((data / "replies").glob("*.jsonl"))
    table(
        "Prose, each reply on its own",
        "Set | Replies | Level | Bytes saved | GPT-2 tokens saved | Protected spans | Failed checks",
        [prose_row(path, level, tokens) for path in replies for level in Level],
    )


if __name__ == "__main__":
    main()
