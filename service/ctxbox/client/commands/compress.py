"""`ctxbox compress`: the compressor as a filter."""

import sys

import click

from ctxbox.base.decoding import decode, encoding_named
from ctxbox.base.errors import InvalidInputError
from ctxbox.base.text import size
from ctxbox.compressor.digest.output import DEFAULT_LIMIT_BYTES, compress_output
from ctxbox.compressor.prose.shortening import Level, compress_prose

MAX_INPUT_BYTES = 64 * 1024 * 1024


@click.command(name="compress")
@click.option("--kind", type=click.Choice(["prose", "output"]), required=True, help="A reply, or a tool's output.")
@click.option(
    "--level",
    type=click.Choice([level.value for level in Level]),
    default=Level.SAFE.value,
    show_default=True,
    help="For prose: safe removes pleasantries and filler; tight also narration and repeats.",
)
@click.option("--encoding", type=encoding_named, metavar="NAME", help="The input's encoding.  [default: detected]")
def command(kind: str, level: str, encoding: str | None) -> None:
    """Shorten standard input (at most 64 MiB) and print it. Needs no server.

    Input with nothing to remove is copied byte for byte; anything else is printed as UTF-8.
    """
    raw = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(raw) > MAX_INPUT_BYTES:
        raise InvalidInputError(f"the input is over {MAX_INPUT_BYTES >> 20} MiB; pass a part of it, with head or tail")
    decoded = decode(raw, encoding)
    text = decoded.text
    if kind == "output":
        shorter = text if len(raw) <= DEFAULT_LIMIT_BYTES else compress_output(text)
    else:
        shorter = compress_prose(text, level=Level(level)) if decoded.is_exact else text
    # Small input is measured as it came: UTF-8 can take more bytes than its own encoding did.
    is_changed = shorter != text or (kind == "output" and len(raw) > DEFAULT_LIMIT_BYTES)
    is_worth_it = is_changed and size(shorter) < len(raw)
    remark = decoded.remark("--encoding")
    if is_worth_it and remark:
        click.echo(f"ctxbox: the input was {remark}", err=True)
    elif kind == "prose" and not decoded.is_exact:
        click.echo(f"ctxbox: the input has bytes that are not {decoded.encoding}; it is left unchanged", err=True)
    click.echo(shorter.encode() if is_worth_it else raw, nl=False)
