"""Advice on what the sandbox does differently from a laptop. No I/O."""

import re
from collections.abc import Container

from ctxbox.workspace.toolchains import USE_CTXBOX_RUN, is_toolchain_program

_SEARCHED_BYTES = 4096  # at each end
_NAME = r"([\w@][\w@/.+-]{0,59})"
_NO_PROGRAM = "The sandbox has no program {}."
_NO_LIBRARY = "{} is not installed in the sandbox, nor found from the workspace's top."
_NO_PYTHON_LIBRARY = (
    f"{_NO_LIBRARY} Installed: pandas, numpy, duckdb, openpyxl, pypdf, yaml, toml, requests, bs4, lxml, tabulate."
)
_NO_NODE_MODULE = (
    f"{_NO_LIBRARY} Installed: d3-dsv (for CSV), js-yaml, yaml, json5, ini, semver, glob. For TOML, use Python."
)

_MISSING = (  # what an error says, what that means, and the list of `[packages]` that could supply it
    (rf"(?:line \d+|sh(?:: \d+)?): {_NAME}: (?:command )?not found", _NO_PROGRAM, "apt"),
    (rf"(?m)^(?:env|xargs|timeout): (?:failed to run command )?['‘]?{_NAME}['’]?: No such file", _NO_PROGRAM, "apt"),
    (rf'Executable not found in \$PATH: "{_NAME}"', _NO_PROGRAM, "apt"),
    (rf"(?s)in _execute_child\n.{{0,200}}No such file or directory: '{_NAME}'", _NO_PROGRAM, "apt"),
    (rf"No module named '?{_NAME}", _NO_PYTHON_LIBRARY, "python"),
    (rf"(?:Missing optional dependency '|`Import ){_NAME}['`]", _NO_PYTHON_LIBRARY, "python"),
    (rf"""Cannot find (?:module|package) ['"]{_NAME}['"]""", _NO_NODE_MODULE, "apt"),
    (rf"cannot load such file -- {_NAME}", _NO_LIBRARY, "apt"),
    (rf"Can't locate {_NAME} in @INC", _NO_LIBRARY, "apt"),
    (rf"there is no package called ['‘]{_NAME}", _NO_LIBRARY, "apt"),
)
_IF_THE_PROJECT_HAS_IT = "If the project has it, `ctxbox run -- COMMAND` works in your own shell."
_FAILED_PROGRAM = re.compile(
    r"(?:(?:line \d+|sh: \d+): (?=\S+: (?:command not|not found|No such file|cannot execute|\S+: bad interpreter))"
    r"|No module named '?|Executable not found in \$PATH: \"|(?s:_execute_child\n.{0,200}directory: '))"
    r"([\w./-]{1,200})"
)
_WORKAROUNDS = (  # what an error says, and what works instead
    (
        "unable to open database file|attempt to write a readonly database",
        "The workspace is read-only, and SQLite writes beside a database in WAL mode. Copy it with its -wal file "
        "(`cp NAME* /tmp`) and open the copy. Only if there is no NAME-wal, `file:NAME?immutable=1` needs no copy.",
    ),
    (
        "pyarrow or fastparquet is required|Missing optional dependency '(?:pyarrow|fastparquet)'",
        """pandas has no Parquet engine here, but DuckDB does: `duckdb.sql("from 'NAME.parquet'").df()`.""",
    ),
)
_SHELL_ERROR = re.compile(rb"(?m)^/workspace/ctx_script\.sh: line .*")
_IMMUTABLE = re.compile(rb"[?&]immutable=(?:1|true|yes|on)\b")
_IMMUTABLE_CAUTION = (
    "With `immutable=1`, SQLite skips the rows in the WAL. If the database has a -wal file, copy both to /tmp instead."
)


def caution(script: bytes) -> str:
    """Warn of a script that can succeed with a wrong answer. Empty for any other."""
    return _IMMUTABLE_CAUTION if _IMMUTABLE.search(script) else ""


def shell_errors(stdout: bytes) -> bytes:
    """What the shell itself said near the end of an output, as it does with `2>&1`."""
    return b"\n".join(_SHELL_ERROR.findall(stdout[-_SEARCHED_BYTES:]))


def hint(complaint: bytes, *, can_add_packages: bool, unmirrored: Container[str] = ()) -> str:
    """Say what a failed script can do about its error. Empty if the error is none that we know.

    `unmirrored` are names that the project has and its mirror has not; another note speaks of those.
    """
    said = b"\n".join((complaint[:_SEARCHED_BYTES], complaint[-_SEARCHED_BYTES:])).decode(errors="replace")
    for pattern, workaround in _WORKAROUNDS:
        if re.search(pattern, said):
            return workaround
    for program in _FAILED_PROGRAM.findall(said):
        if is_toolchain_program(program):
            return f"`{program}` is part of the project's own toolchain, which the sandbox lacks. {USE_CTXBOX_RUN}"
    for pattern, meaning, source in _MISSING:
        found = re.search(pattern, said)
        if found and re.split("[/.]", found[1])[0] in unmirrored:
            return ""
        if found:
            whose = "Debian" if source == "apt" else "PyPI"
            advice = f"To add it, list its {whose} package under [packages] {source} in .ctxbox.toml"
            condition = "" if can_add_packages else ", once the server's administrator has set CTXBOX_PACKAGES"
            return f"{meaning.format(f'`{found[1]}`')} {advice}{condition}. {_IF_THE_PROJECT_HAS_IT}"
    return ""
