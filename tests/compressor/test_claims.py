"""What a digest says of counts, ranges and whole lists is true, by a check that shares no code with it."""

import json
import random

import pytest

from benchmarks.digest_claims import claims
from benchmarks.digest_needs import load_outputs
from ctxbox.compressor.digest import slots
from ctxbox.compressor.digest.output import compress_output
from tests.compressor.test_rare_values import word


def false_claims(text, digest):
    return [said for said, is_true in claims(text, digest) if not is_true]


def generated(seed):
    draw = random.Random(seed)
    rows = [
        (
            f"{word(n)}_of_the_shop",
            draw.choice(["paid", "paid", "open"]),
            draw.randrange(-50, 10 ** draw.randrange(1, 6)),
        )
        for n in range(draw.choice([300, 3000]))
    ]
    return [
        "name,state,total\n" + "".join(f"{name},{state},{total}\n" for name, state, total in rows),
        "".join(f"INFO order {state} for {total} cents\n" for _, state, total in rows),
        json.dumps([{"name": name, "state": state} for name, state, _ in rows]),
    ]


@pytest.mark.parametrize("seed", range(8))
def test_claims_on_generated_text_are_true(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(slots, "_MAX_COUNTED_VALUES", 100)
    for text in generated(seed):
        assert false_claims(text, compress_output(text)) == []


def test_claims_on_real_outputs_are_true():
    assert [said for output in load_outputs() for said in false_claims(output.text, compress_output(output.text))] == []


@pytest.mark.parametrize(
    ("text", "said", "instead"),
    [
        ("id,state,total\n" + "".join(f"{n},s{n % 2},{n % 90}\n" for n in range(2000)), "0 to 89", "0 to 88"),
        ("id,state,total\n" + "".join(f"{n},s{n % 2},{n % 90}\n" for n in range(2000)), "s1 ×1,000", "s1 ×999"),
        ("".join(f"INFO paid {n % 90} cents\n" for n in range(900)), "0 to 89", "1 to 89"),
        ("".join(f"INFO paid {n % 90} cents\n" for n in range(900)), "×900", "×901"),
        (json.dumps([{"name": word(n), "note": "x" * 90} for n in range(100)]), "; bb;", ";"),
    ],
    ids=["a column's range", "a column's count", "a slot's range", "a template's count", "each listed"],
)
def test_a_false_claim_is_caught(text, said, instead):
    digest = compress_output(text)
    assert said in digest and not false_claims(text, digest)
    assert false_claims(text, digest.replace(said, instead))
