"""tests/stack/test_examples.py runs the shell examples."""

import re
import tomllib
from dataclasses import fields

import pytest

from ctxbox.agents.contract import Programs
from ctxbox.agents.table import load_agent
from ctxbox.cli import main
from ctxbox.config.project import ProjectConfig, parse_project_config
from ctxbox.server.app import ROUTES
from ctxbox.server.tools import TOOLS
from tests.support.docs import PAGES, examples
from tests.support.server import REPOSITORY

REFERENCE = (REPOSITORY / "docs" / "reference.md").read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.is_file() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_config_examples_are_valid():
    configs = [parse_project_config(text.encode()) for _, text in examples("toml")]
    assert configs and ProjectConfig() not in configs


def test_every_key_of_the_config_has_an_example():
    shown = {key for _, text in examples("toml") for key in tomllib.loads(text)}
    assert shown == {field.name for field in fields(ProjectConfig)}


def test_the_reference_has_every_route_and_no_other():
    served = {route.path.replace("{id}", "ID") for route in ROUTES if route.path.startswith("/v1/")}
    assert set(re.findall(r"/v1/[\w/]+", REFERENCE)) == served


def test_codex_passes_every_client_setting_on_to_the_bridge():
    table = REFERENCE.partition("## Client settings")[2].partition("\n## ")[0]
    settings = set(re.findall(r"`([A-Z_]+)`", table))
    (server,) = load_agent("codex").configs(Programs())[0].entries
    assert "CTXBOX_URL" in settings and settings - set(server.value["env_vars"]) == set()


def test_the_reference_has_every_command_and_every_argument_of_every_tool():
    assert [name for name in main.list_commands(None) if f"| `ctxbox {name}" not in REFERENCE] == []
    for tool in TOOLS:
        row = re.search(rf"^\| `{tool.name}` \|(.*?)\|", REFERENCE, re.MULTILINE)[1]
        assert all(re.search(rf"`{name}\??`", row) for name in tool.arguments.model_fields), tool.name
