"""Turns what a client sent into a model, or into an error that it can act on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ValidationError

from ctxbox.base import text
from ctxbox.base.errors import InvalidInputError

_MAX_PROBLEMS = 5


@contextmanager
def validating() -> Iterator[None]:
    """The error names each bad field, without echoing its value."""
    try:
        yield
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:_MAX_PROBLEMS]:
            field = ".".join(map(str, problem["loc"])) or "request"
            problems.append(f"{field}: {problem['msg'].removeprefix('Value error, ')}")
        raise InvalidInputError("; ".join(problems)) from None


def ignored_arguments(given: Mapping[str, Any], arguments: BaseModel) -> str:
    """A line that names what the tool does not take, at the top or in a list's items. Empty if there is none."""
    names = [name for name in given if name not in type(arguments).model_fields]
    for field, value in arguments:
        for item in value if isinstance(value, list) else ():
            if isinstance(item, BaseModel):
                names += [f"{field}[].{name}" for name in item.model_extra or ()]
    if not names:
        return ""
    listed = text.shorten(text.clean(", ".join(dict.fromkeys(names))), 200)
    return f"[Ignored, as this tool has no such argument: {listed}]"
