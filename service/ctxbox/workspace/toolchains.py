"""Recognises a project's own toolchain, which was installed for the laptop and does not work in a sandbox."""

import re

USE_CTXBOX_RUN = "Run it in your own shell with `ctxbox run -- COMMAND`, which shortens its output in the same way."

# They build or test a project, and so need its dependencies and a folder that they can write in.
_PROGRAMS = """
    cargo go mvn gradle sbt java dotnet swift mix make cmake ninja bazel bundle rake rspec composer phpunit
    npm npx pnpm yarn jest vitest tsc eslint pytest tox nox uv poetry pip pip3 mypy ruff docker terraform
""".split()  # noqa: SIM905 - one line for each name would be harder to read
_INSTALLED = re.compile(r"(^|/)(\.?venv[^/]*|\.tox/[^/]+|env)/(bin|Scripts)(/|$)|(^|/)node_modules/\.bin(/|$)")


def is_toolchain_program(name: str) -> bool:
    """Takes a program's name, or its path."""
    return name in _PROGRAMS or bool(_INSTALLED.search(name))
