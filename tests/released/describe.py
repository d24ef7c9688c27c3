"""Prints, as JSON, the commands, settings and project config of the checkout that it is run in."""

import dataclasses
import importlib
import json
import sys
import tomllib
from pathlib import Path

import click

sys.path.insert(0, "service")


def commands(command, path):
    context = click.Context(command)
    yield path, [parameter.to_info_dict() for parameter in command.params]
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def describe():
    from ctxbox.config.project import ProjectConfig
    from ctxbox.config.server import Settings

    programs = tomllib.loads(Path("pyproject.toml").read_text())["project"]["scripts"]
    main = importlib.import_module(programs["ctxbox"].removesuffix(":main")).main
    return {
        "programs": list(programs),
        "commands": dict(commands(main, "ctxbox")),
        "settings": Settings.model_json_schema(),
        "project_config": dataclasses.asdict(ProjectConfig()),
    }


if __name__ == "__main__":
    print(json.dumps(describe(), default=str))
