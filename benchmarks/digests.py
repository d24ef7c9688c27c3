"""How often a digest has what its reader needs, beside the output's head and tail cut to the same size."""

import argparse
from collections.abc import Sequence

from benchmarks.digest_needs import Output, load_outputs
from ctxbox.base.text import head_and_tail, size
from ctxbox.compressor.digest.for_hook import strict_digest
from ctxbox.compressor.digest.output import DEFAULT_LIMIT_BYTES, compress_output

LARGE_BYTES = 75_000


def row(title: str, outputs: Sequence[Output], digests: dict[str, str]) -> str:
    served = sum(output.is_served_by(digests[output.name]) for output in outputs)
    same_size = sum(output.is_served_by(head_and_tail(output.text, size(digests[output.name]))) for output in outputs)
    full_size = sum(output.is_served_by(head_and_tail(output.text, DEFAULT_LIMIT_BYTES)) for output in outputs)
    saved = 1 - sum(size(digests[output.name]) for output in outputs) / sum(size(output.text) for output in outputs)
    return f"| {title} | {len(outputs)} | {served} | {same_size} | {full_size} | {saved:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="include the outputs that development must not see")
    outputs = [output for output in load_outputs() if parser.parse_args().held_out or not output.held_out]
    digests = {output.name: compress_output(output.text) for output in outputs}
    shapes = sorted({output.shape for output in outputs})
    sets = {
        "Development": [output for output in outputs if not output.held_out],
        "Held out": [output for output in outputs if output.held_out],
        **{shape: [output for output in outputs if output.shape == shape] for shape in shapes},
        "Above 75 KB": [output for output in outputs if size(output.text) > LARGE_BYTES],
    }
    print("| Set | Outputs | Need met | Head and tail, same size | Head and tail, 7,500 bytes | Bytes saved |")
    print("|---" * 6 + "|")
    for title, members in sets.items():
        if members:
            print(row(title, members, digests))
    stricts = {output.name: result.text for output in outputs if (result := strict_digest(output.text))}
    print(row("Those that the hook shortens", [output for output in outputs if output.name in stricts], stricts))
    for output in outputs:
        for source, digest in (("digest", digests[output.name]), ("hook", stricts.get(output.name))):
            for need in output.needs if digest else ():
                if missing := need.missing(digest):
                    print(f"{output.name}, {source}: {need.what}: {len(missing)} of {len(need.facts)} missing")


if __name__ == "__main__":
    main()
