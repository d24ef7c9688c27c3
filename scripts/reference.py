"""Writes the files that are generated from the code. scripts/write-reference runs it."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click
from pydantic.fields import FieldInfo

from ctxbox.cli import main as ctxbox
from ctxbox.client.handshake import TOOL_LIST
from ctxbox.config.server import Settings
from ctxbox.server.mcp_server import listing_as_json
from ctxbox.server.tools import TOOLS

REFERENCE = Path(__file__).resolve().parents[1] / "docs" / "reference"
START = "<!-- scripts/write-reference generates the rest of this page from the code. -->\n"
_RANGE = re.compile(r"\[[^\] ]*x[<>][^\] ]*\]|; [^\] ]*x[<>][^\] ]*")  # click's "[1<=x<=9]" after an option's help


def generated_files() -> dict[Path, str]:
    """Each generated file, with the text that it should have. A page keeps what stands above `START`."""
    lists = {"commands.md": _commands(ctxbox, "ctxbox"), "tools.md": _tools(), "settings.md": _settings()}
    files = {TOOL_LIST: listing_as_json()}
    for name, lines in lists.items():
        introduction = (REFERENCE / name).read_text(encoding="utf-8").partition(START)[0]
        files[REFERENCE / name] = introduction + START + "\n".join(lines) + "\n"
    return files


def _commands(group: click.Group, path: str) -> Iterator[str]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from _commands(command, f"{path} {name}")
        else:
            yield from _command(command, f"{path} {name}")


def _command(command: click.Command, path: str) -> Iterator[str]:
    context = click.Context(command)
    arguments = [each.make_metavar(context) for each in command.params if isinstance(each, click.Argument)]
    options = [each.get_help_record(context) for each in command.params if isinstance(each, click.Option)]
    yield f"\n### `{' '.join([path, *arguments])}`\n"
    yield " ".join(inspect.cleandoc(command.help).split())
    if options:
        yield ""
    for flags, meaning in options:
        yield f"- `{flags}` {' '.join(_RANGE.sub('', meaning).split())}".rstrip()


def _tools() -> Iterator[str]:
    for tool in TOOLS:
        fields = tool.arguments.model_fields
        required = [name for name, field in fields.items() if field.is_required()]
        optional = [f"{name}?" for name in fields if name not in required]
        yield f"\n### `{tool.name}({', '.join(required + optional)})`\n"
        yield tool.manual


def _settings() -> Iterator[str]:
    yield "\n| Variable | Default | Meaning |\n|---|---|---|"
    for name, field in Settings.model_fields.items():
        yield f"| `CTXBOX_{name.upper()}` | {_default(field)} | {field.description} |"


def _default(field: FieldInfo) -> str:
    """The default as one would write it. One that depends on the machine is left to the description."""
    if field.default_factory or field.default in (None, ()):
        return ""
    return f"`{str(field.default).lower()}`"


if __name__ == "__main__":
    for file, text in generated_files().items():
        file.write_text(text, encoding="utf-8")
