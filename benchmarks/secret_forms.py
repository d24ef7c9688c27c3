"""Reads the lists of ways in which a secret is written, and of texts that only look so."""

from dataclasses import dataclass
from pathlib import Path

SECRET = "MadeUp9Zq"


@dataclass(frozen=True)
class Form:
    text: str
    has_secret: bool
    secret: str


def load_forms(part: str) -> list[Form]:
    """`part` is `development` or `held_out`."""
    lines = Path(__file__).with_name(f"secret_forms_{part}.txt").read_text(encoding="utf-8").splitlines()
    return [_form(line) for line in lines if not line.startswith("#")]


def _form(line: str) -> Form:
    sign, _, text = line.partition(" ")
    secret = text.partition("«")[2].partition("»")[0] or SECRET
    text = text.replace("«", "").replace("»", "").replace("\\n", "\n").replace("\\e", "\x1b").replace("{}", SECRET)
    return Form(text, sign == "+", secret)
