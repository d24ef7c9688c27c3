"""tests/stack/test_examples.py runs the shell examples, and tests/server/test_quickstart.py the quickstart."""

import re
import tomllib
from dataclasses import fields

import click
import pytest

from ctxbox.agents.contract import Programs
from ctxbox.agents.table import load_agent
from ctxbox.cli import main
from ctxbox.config.project import ProjectConfig, parse_project_config
from ctxbox.config.server import Settings
from ctxbox.server.app import ROUTES
from ctxbox.server.tools import TOOLS
from scripts.reference import generated_files
from tests.support.docs import PAGES, examples
from tests.support.server import REPOSITORY

REFERENCE = REPOSITORY / "docs" / "reference"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.is_file() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_generated_files_are_current():
    stale = [file.name for file, text in generated_files().items() if file.read_text() != text]
    assert stale == [], "run scripts/write-reference"


def test_every_setting_has_a_description():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []


def test_the_config_examples_are_valid():
    configs = [parse_project_config(text.encode()) for _, text in examples("toml")]
    assert configs and ProjectConfig() not in configs


def test_every_key_of_the_config_has_an_example():
    shown = {key for _, text in examples("toml") for key in tomllib.loads(text)}
    assert shown == {field.name for field in fields(ProjectConfig)}


def test_the_reference_has_every_route_and_no_other():
    served = {route.path.replace("{id}", "ID") for route in ROUTES if route.path.startswith("/v1/")}
    assert set(re.findall(r"/v1/[\w/]+", (REFERENCE / "routes.md").read_text())) == served


def test_codex_passes_every_client_setting_on_to_the_bridge():
    table = (REFERENCE / "settings.md").read_text().partition("## The client's settings")[2].partition("\n## ")[0]
    settings = set(re.findall(r"`([A-Z_]+)`", table))
    (server,) = load_agent("codex").configs(Programs())[0].entries
    assert "CTXBOX_URL" in settings and settings - set(server.value["env_vars"]) == set()


def test_every_page_that_the_code_names_exists():
    files = [REPOSITORY / "compose.yaml", *REPOSITORY.glob("scripts/*"), *REPOSITORY.glob("chart/**/*")]
    files += REPOSITORY.glob("service/**/*.py")
    named = {page for file in files if file.is_file() for page in re.findall(r"docs/[\w/]+\.md", file.read_text())}
    assert named and [page for page in named if not (REPOSITORY / page).is_file()] == []


def test_every_file_that_the_architecture_names_exists():
    files = [str(file) for top in ("service", "images", "migrations", "tests", "chart") for file in _below(top)]
    named = re.findall(r"`([\w/]+(?:/|\.py|\.json))`", (REPOSITORY / "docs" / "architecture.md").read_text())
    missing = [name for name in named if not any(file.endswith("/" + name.rstrip("/")) for file in files)]
    assert named and missing == []


def _below(top):
    return [REPOSITORY / top, *(REPOSITORY / top).rglob("*")]


def flags_by_command(command=main, path="ctxbox"):
    context = click.Context(command)
    found = {path: {flag for each in command.get_params(context) for flag in each.opts + each.secondary_opts}}
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= flags_by_command(command.get_command(context, name), f"{path} {name}")
    return found


def test_every_command_flag_setting_tool_and_metric_that_the_manual_names_exists():
    manual = "\n".join(page.read_text() for page in PAGES)
    flags = flags_by_command()
    unknown = []
    for words, rest in re.findall(r"`(ctxbox(?: [a-z]+){1,2})\b([^`]*)`", manual):
        command = words if words in flags else words.rpartition(" ")[0]
        if command != words and any(other.startswith(f"{command} ") for other in flags):
            unknown.append(words)  # no such subcommand
        named = re.findall(r"--[a-z][a-z-]*", rest.partition(" -- ")[0])
        known = set().union(*(flags[other] for other in flags if f"{other} ".startswith(f"{command} ")))
        unknown += [f"{words} {flag}" for flag in named if flag not in known]

    files = [REPOSITORY / "compose.yaml", *REPOSITORY.glob("scripts/*"), *REPOSITORY.glob("service/**/*.py")]
    files += [*REPOSITORY.glob("chart/templates/*"), *REPOSITORY.glob("tests/support/*.py")]
    source = "\n".join(file.read_text() for file in files if file.is_file())
    names = {*re.findall(r"CTXBOX_[A-Z_]+", source), *(f"CTXBOX_{name.upper()}" for name in Settings.model_fields)}
    names |= {tool.name for tool in TOOLS}
    unknown += [name for name in re.findall(r"\b(?:CTXBOX_[A-Z_]+|ctx_[a-z_]+)", manual) if name not in names]
    metrics = re.findall(r"`ctxbox_([a-z_]+?)(?:_total)?[`{]", manual)
    unknown += [f"ctxbox_{name}" for name in metrics if name not in source]
    assert metrics and unknown == []
