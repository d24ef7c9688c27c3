"""What a client asks to have run, and its limits."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from ctxbox.base.decoding import encoding_named
from ctxbox.config.server import MAX_SCRIPT_BYTES, MAX_TIMEOUT_MS, MIN_TIMEOUT_MS
from ctxbox.network.policy import Policy
from ctxbox.sandbox.languages import LANGUAGES


def _check_timeout(milliseconds: float) -> float:
    if not MIN_TIMEOUT_MS <= milliseconds <= MAX_TIMEOUT_MS:
        raise ValueError(f"must be {MIN_TIMEOUT_MS} to {MAX_TIMEOUT_MS} milliseconds (30 seconds is 30000)")
    return milliseconds


def _check_code(code: str) -> str:
    if len(code.encode()) > MAX_SCRIPT_BYTES:
        raise ValueError(f"is over the limit of {MAX_SCRIPT_BYTES:,} bytes; read data from a file instead")
    return code


def _check_encoding(name: str) -> str | None:
    return encoding_named(name) if name else None


Encoding = Annotated[str, AfterValidator(_check_encoding)] | None
Code = Annotated[str, AfterValidator(_check_code)]
Timeout = Annotated[
    Annotated[float, AfterValidator(_check_timeout)] | None,
    Field(description="ms"),
]


class Script(BaseModel):
    language: str = Field(description=", ".join(LANGUAGES))
    code: Code
    timeout: Timeout = None


class NetworkScript(Script):
    network: bool | None = Field(None, description="Off by default; allowed hosts only")

    @property
    def policy(self) -> Policy | None:
        return Policy.SCRIPTS if self.network else None
