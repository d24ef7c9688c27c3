"""Whatever the last release offered is still offered, and means the same. Additions are allowed."""

import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ctxbox.base.errors import NotFoundError
from ctxbox.client.credentials import Login
from ctxbox.client.http.connection import Server
from ctxbox.client.sync.workspaces import Workspaces
from tests.support.postgres import scratch_database
from tests.support.projects import commit_all, write
from tests.support.released import ReleasedServer
from tests.support.server import REPOSITORY

LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
LIST_ROUTES = """
from ctxbox.server.app import ROUTES
for route in ROUTES:
    for method in route.methods - {"HEAD"}:
        print(method, route.path)
"""


def python(checkout, *arguments):
    env = {"PYTHONPATH": str(checkout / "service")}
    done = subprocess.run([sys.executable, *arguments], cwd=checkout, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def surfaces(released):
    script = Path(__file__).with_name("describe.py")
    return [json.loads(python(checkout, script)) for checkout in (released, REPOSITORY)]


@pytest.fixture(scope="module")
def admins(released, server, postgres_url, root, tmp_path_factory):
    """One on the released server, and one on today's."""
    with (
        scratch_database(postgres_url) as (_, url),
        ReleasedServer(released, url, tmp_path_factory.mktemp("old"), root) as old_server,
    ):
        yield old_server.user("admin", "--admin"), server.user(is_admin=True)


def narrowings(old, new, where):
    """How the new JSON schema refuses what the old one accepted, or fills in another default."""
    if "default" in old and new.get("default") != old["default"]:
        yield f"{where}: the default was {old['default']!r}"
    for old_form in old.get("anyOf", [old]):
        yield from min((list(form_narrowings(old_form, form, where)) for form in new.get("anyOf", [new])), key=len)


def form_narrowings(old, new, where):
    types = new.get("type", [old.get("type")])
    if old.get("type") not in (types if isinstance(types, list) else [types]):
        yield f"{where}: the type was {old.get('type')}"
    if "enum" in new and not ("enum" in old and set(old["enum"]) <= set(new["enum"])):
        yield f"{where}: fewer values"
    for bound in LOWER_BOUNDS:
        if bound in new and new[bound] > old.get(bound, float("-inf")):
            yield f"{where}: a higher {bound}"
    for bound in UPPER_BOUNDS:
        if bound in new and new[bound] < old.get(bound, float("inf")):
            yield f"{where}: a lower {bound}"
    for name in set(new.get("required", [])) - set(old.get("required", [])):
        yield f"{where}.{name}: required"
    if "items" in old and "items" in new:
        yield from narrowings(old["items"], new["items"], f"{where}[]")
    for name, schema in old.get("properties", {}).items():
        if name in new.get("properties", {}):
            yield from narrowings(schema, new["properties"][name], f"{where}.{name}")
        else:
            yield f"{where}.{name}: gone"


@pytest.mark.parametrize(
    ("new", "found"),
    [
        ({"properties": {"n": {"anyOf": [{"type": "string"}, {"type": "integer"}], "default": 1}, "more": {}}}, []),
        ({"properties": {}}, ["x.n: gone"]),
        ({"properties": {"n": {"type": "integer", "default": 2}}}, ["x.n: the default was 1"]),
        ({"properties": {"n": {"type": "integer", "default": 1, "maximum": 8}}}, ["x.n: a lower maximum"]),
        ({"properties": {"n": {"type": "string", "default": 1}}}, ["x.n: the type was integer"]),
        ({"properties": {"n": {"default": 1}}, "required": ["n"]}, ["x.n: required"]),
    ],
)
def test_the_comparison_allows_additions_and_nothing_else(new, found):
    old = {"properties": {"n": {"type": "integer", "default": 1, "maximum": 9}}}
    assert list(narrowings(old, new, "x")) == found


def test_every_command_keeps_its_flags_and_the_order_of_its_arguments(surfaces):
    old, new = surfaces
    assert set(old["programs"]) <= set(new["programs"])
    assert "ctxbox token revoke" in old["commands"]
    for command, old_parameters in old["commands"].items():
        assert command in new["commands"]
        old_arguments, old_flags = split(old_parameters)
        new_arguments, new_flags = split(new["commands"][command])
        assert len(old_arguments) <= len(new_arguments), command
        assert old_flags.keys() <= new_flags.keys(), command
        for was, now in zip(old_arguments, new_arguments, strict=False):
            check_parameter(was, now, command)
        for flag, was in old_flags.items():
            check_parameter(was, new_flags[flag], f"{command} {flag}")
        added = [*new_arguments[len(old_arguments) :], *(new_flags[flag] for flag in new_flags.keys() - old_flags)]
        assert not any(parameter["required"] for parameter in added), command


def split(parameters):
    """The arguments in order, and the flags by each spelling."""
    arguments = [each for each in parameters if each["param_type_name"] == "argument"]
    flags = {name: each for each in parameters if each not in arguments for name in each["opts"]}
    return arguments, flags


def check_parameter(was, now, where):
    for fact in ("nargs", "multiple", "is_flag", "default", "envvar"):
        assert now.get(fact) == was.get(fact), f"{where}: {fact}"
    assert now["required"] <= was["required"], where
    assert set(was["type"].get("choices", [])) <= set(now["type"].get("choices", [])), where
    assert now["type"] | {"choices": None} == was["type"] | {"choices": None}, where


def test_every_setting_keeps_its_default_and_its_range(surfaces):
    old, new = surfaces
    assert "max_runs" in old["settings"]["properties"]
    raised = ["settings.pool_size: the default was 64"]  # docs/operations.md tells those who upgrade
    assert list(narrowings(old["settings"], new["settings"], "settings")) == raised
    assert {key: new["project_config"].get(key) for key in old["project_config"]} == old["project_config"]


def test_the_stack_keeps_its_variables_services_volumes_and_scripts(released):
    """A renamed volume would start an upgraded stack on an empty database."""
    old, new = ((checkout / "compose.yaml").read_text() for checkout in (released, REPOSITORY))
    for pattern in (r"CTXBOX_\w+", r"(?m)^  (\w+):$", r"(?m)^ +- (\w+:/[\w/]+)"):
        assert set() < set(re.findall(pattern, old)) <= set(re.findall(pattern, new))
    for script in ("up", "backup", "restore"):
        usage = re.search(rf"scripts/{script} .*", (released / "scripts" / script).read_text())[0]
        assert usage in (REPOSITORY / "scripts" / script).read_text()


@pytest.mark.anyio
async def test_every_tool_accepts_the_arguments_that_it_did(admins):
    schemas = []
    for admin in admins:
        async with admin.http() as client:
            schemas.append({tool.name: tool.input_schema for tool in (await client.list_tools()).tools})
    old, new = schemas
    assert len(old) == 9
    assert old.keys() <= new.keys()
    assert [found for name in old for found in narrowings(old[name], new[name], name)] == []


def test_every_route_gives_the_same_status_and_at_least_the_same_fields(released, admins):
    routes = [line.split() for line in python(released, "-c", LIST_ROUTES).splitlines()]
    assert ["GET", "/v1/whoami"] in routes
    for method, template in [*routes, ["POST", "/mcp"]]:
        path = re.sub(r"\{.*?\}", "1", template)
        old, new = (admin.request(method, path) for admin in admins)
        assert new.status_code == old.status_code, f"{method} {path}: {new.text}"
        if old.headers.get("content-type") == "application/json":
            assert old.json().keys() <= new.json().keys(), path
            assert (new.json().get("error") == "Not Found") == (old.json().get("error") == "Not Found"), path


def test_every_metric_keeps_its_name_and_type(admins):
    old, new = (set(re.findall(r"# TYPE (ctxbox_.*)", admin.request("GET", "/metrics").text)) for admin in admins)
    assert set() < old <= new


def test_todays_client_uploads_nothing_ahead_to_the_released_server(admins, project):
    commit_all(write(project, {"a.txt": "numbat"}))
    with closing(Server(Login(admins[0].url, admins[0].token))) as server, pytest.raises(NotFoundError):
        Workspaces(server, str(project)).warm()
    assert not list(admins[0].home.parents[1].glob("server/mirrors/*/*/tree"))


def test_todays_token_command_says_that_the_released_server_is_too_old(admins):
    done = admins[0].ctxbox("token", "revoke", "admin")
    assert done.returncode == 1 and "too old" in done.stderr
