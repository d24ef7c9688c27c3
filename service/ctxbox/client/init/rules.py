"""From a rules file's text to its text with, or without, our instructions. Raises ValueError if it is malformed."""

from ctxbox.agents.contract import RulesFile
from ctxbox.routing.instructions import INSTRUCTIONS

_BEGIN, _END = "<!-- ctxbox: `ctxbox init` maintains this block -->", "<!-- /ctxbox -->"


def with_rules(file: RulesFile, text: str) -> str:
    newline = "\r\n" if "\r" in text else "\n"
    block = f"{_BEGIN}\n{INSTRUCTIONS}\n{_END}".replace("\n", newline)
    if parts := _around_block(text):
        return block.join(parts)
    return f"{text}{newline}{block}{newline}" if text else f"{file.preamble}{block}\n"


def without_rules(file: RulesFile, text: str) -> str:
    if (parts := _around_block(text)) is None:
        return text
    newline = "\r\n" if "\r" in text else "\n"
    before, after = parts[0], parts[1].removeprefix(newline)
    if after:
        return before + after
    return "" if before == file.preamble else before.removesuffix(newline)


def _around_block(text: str) -> tuple[str, str] | None:
    if _BEGIN not in text and _END not in text:
        return None
    if (text.count(_BEGIN), text.count(_END)) != (1, 1) or text.index(_END) < text.index(_BEGIN):
        raise ValueError(f"it should have one {_BEGIN} and, after that, one {_END}")
    return text.partition(_BEGIN)[0], text.partition(_END)[2]
