"""The languages. Each has a folder of the same name in `images/`."""

from ctxbox.base.errors import InvalidInputError

LANGUAGES: dict[str, tuple[str, ...]] = {  # name: aliases
    "javascript": ("js", "node", "nodejs", "bun"),
    "typescript": ("ts",),
    "python": ("py", "python3"),
    "shell": ("bash", "sh"),
    "ruby": ("rb",),
    "go": ("golang",),
    "rust": ("rs",),
    "php": (),
    "perl": ("pl",),
    "r": ("rscript",),
    "elixir": ("ex", "exs"),
}

_BY_SPELLING = {spelling: name for name, aliases in LANGUAGES.items() for spelling in (name, *aliases)}


def find_language(spelling: str) -> str:
    try:
        return _BY_SPELLING[spelling.strip().lower()]
    except KeyError:
        raise InvalidInputError(f"unknown language {spelling[:40]!r}; use one of {', '.join(LANGUAGES)}") from None
