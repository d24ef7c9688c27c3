"""Real outputs of real tools, and what the reader of each needs. The checks share nothing with the compressor."""

import gzip
import hashlib
import json
import random
import re
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

CORPUS = Path(__file__).parent / "digest_corpus"
COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")

Fact = tuple[str, ...]


@dataclass(frozen=True)
class Need:
    what: str
    facts: frozenset[Fact]
    within: int  # characters that one fact's parts may span

    def missing(self, digest: str) -> list[Fact]:
        shown = COLOUR.sub("", digest)
        return sorted(fact for fact in self.facts if not _has(shown, fact, self.within))


@dataclass(frozen=True)
class Output:
    name: str
    shape: str
    text: str
    needs: list[Need]
    held_out: bool
    is_green: bool = False

    def is_served_by(self, digest: str) -> bool:
        return not any(need.missing(digest) for need in self.needs)


def load_outputs() -> list[Output]:
    """In the order of their names' SHA-256. Every third one is held out."""
    labels = tomllib.loads((CORPUS / "needs.toml").read_text(encoding="utf-8"))
    with gzip.open(CORPUS / "outputs.jsonl.gz", "rt", encoding="utf-8") as lines:
        texts = {record["name"]: record["text"] for record in map(json.loads, lines)}
    names = sorted(texts, key=lambda name: hashlib.sha256(name.encode()).digest())
    outputs = []
    for index, name in enumerate(names):
        needs = [_need(name, texts[name], **need) for need in labels[name]["needs"]]
        outputs.append(Output(name, labels[name]["shape"], texts[name], needs, held_out=index % 3 == 2))
    return outputs


def load_public_outputs(folder: Path) -> list[Output]:
    """`folder` holds a clone of each repository, as `owner+name`.

    Outputs are added in rounds. A seeded draw holds out 40% of the latest round; the earlier ones have all been seen.
    """
    labels = tomllib.loads((CORPUS / "public.toml").read_text(encoding="utf-8"))
    latest = max(label.get("round", 1) for label in labels.values())
    names = sorted(name for name, label in labels.items() if label.get("round", 1) == latest)
    held_out = random.Random(1).sample(names, len(names) * 2 // 5)
    outputs = []
    for name, label in labels.items():
        clone = folder / label["repository"].replace("/", "+")
        content = subprocess.check_output(["git", "-C", clone, "show", f"{label['commit']}:{label['path']}"])
        text = content.decode(errors="replace")
        needs = [_need(name, text.replace("\r\n", "\n"), **need) for need in label["needs"]]
        outputs.append(Output(name, "", text, needs, name in held_out, label.get("green", False)))
    return outputs


def _need(
    name: str,
    text: str,
    *,
    what: str,
    pattern: str,
    count: int = 0,
    within: int = 500,
    numbered: bool = False,
    first: int = 0,
    largest: int = 0,
) -> Need:
    plain = COLOUR.sub("", text)
    facts = []
    for match in re.finditer(pattern, plain):
        line = [str(plain.count("\n", 0, match.start()) + 1)] if numbered else []
        facts.append((*match.groups(), *line))
    if not facts or (count and len(facts) != count):
        raise ValueError(f"{name}: the pattern for {what} finds {len(facts)} facts, not {count or 'some'}")
    if largest:
        facts.sort(key=lambda fact: -float(fact[0]))
    return Need(what, frozenset(facts[: first or largest or None]), within)


def _has(shown: str, fact: Fact, within: int) -> bool:
    places = [[match.span() for match in re.finditer(_pattern(part), shown)] for part in fact]
    starts = (start for spans in places for start, _ in spans)
    return any(
        all(any(first <= start and end <= first + within for start, end in spans) for spans in places)
        for first in starts
    )


def _pattern(part: str) -> str:
    """Whole words only, except that a commit's first seven digits name it. Any run of spaces is as good as another."""
    words = r"\s+".join(map(re.escape, part.split()))
    is_commit = re.fullmatch("[0-9a-f]{7}", part)
    start = r"(?<![A-Za-z0-9_])" if part[0].isalnum() else ""
    end = r"(?![A-Za-z0-9_])" if part[-1].isalnum() and not is_commit else ""
    return start + words + end
