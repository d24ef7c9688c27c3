"""What an install pulls on each system, found by really resolving for it."""

import functools
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.server import REPOSITORY, environment, free_port

pytestmark = pytest.mark.online

LAPTOPS = ["aarch64-apple-darwin", "x86_64-apple-darwin", "x86_64-pc-windows-msvc", "aarch64-pc-windows-msvc"]
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]

RUN_WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))
from ctxbox.cli import main
main()
"""


@functools.cache
def resolve(platform, *flags, python="3.11"):
    """The packages that an install gets, all of them as wheels."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--constraint=constraints.txt"]
    options = ["--only-binary=:all:", f"--python-platform={platform}", f"--python-version={python}", *flags]
    env = environment() | {"MACOSX_DEPLOYMENT_TARGET": "12.0"}
    done = subprocess.run([*command, *options], cwd=REPOSITORY, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"^([\w-]+)==", done.stdout, re.MULTILINE))


@functools.cache
def packages():
    """By the name under which each is imported."""
    return {module: canonicalize_name(names[0]) for module, names in packages_distributions().items()}


@functools.cache
def graph():
    return grimp.build_graph("ctxbox", include_external_packages=True, cache_dir=None)


def packages_of(modules):
    outside = {module.partition(".")[0] for module in modules} - {"ctxbox", *sys.stdlib_module_names}
    return {packages()[module] for module in outside}


def names(requirements):
    return {canonicalize_name(Requirement(text).name) for text in requirements}


def run_with_only(installed, *arguments, **settings):
    missing = ",".join(module for module, package in packages().items() if package not in {*installed, "ctxbox"})
    command = [sys.executable, "-c", RUN_WITHOUT, missing, *arguments]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True)


@pytest.mark.parametrize("platform", LAPTOPS)
def test_a_laptop_gets_wheels_for_all_that_the_client_imports_and_none_of_the_servers(platform):
    installed = resolve(platform)
    imported = packages_of(graph().find_upstream_modules("ctxbox.client", as_package=True))
    assert "httpx2" in imported
    assert imported - installed == {"inotify-simple"}  # the next test shows that a laptop does without it
    assert installed & {"cryptography", "docker", "google-re2", "mcp", "psycopg", "pydantic"} == set()
    assert "docker" in resolve(platform, "--extra=stack", python="3.14")


def test_on_a_laptop_the_commands_load_and_those_of_the_server_say_what_is_missing(tmp_path):
    installed = resolve(LAPTOPS[0])
    assert "Run the server" in run_with_only(installed, "--help").stdout
    for arguments in (["serve"], ["images", "build"], ["token", "list"]):
        assert "only the client" in run_with_only(installed, *arguments, home=tmp_path).stderr
    login = {"home": tmp_path, "url": f"http://127.0.0.1:{free_port()}", "token": "ctxbox_any"}
    assert "Error: cannot reach" in run_with_only(installed, "token", "list", **login).stderr
    assert "Failed: 1." in run_with_only(installed, "doctor", **login).stdout


@pytest.mark.docker
def test_the_stack_extra_is_enough_for_scripts_up():
    done = run_with_only(resolve(LAPTOPS[0], "--extra=stack"), "images", "bases")
    assert "CTXBOX_POSTGRES_IMAGE=" in done.stdout, done.stderr


def test_a_plain_install_on_linux_has_the_whole_server_and_names_each_package_that_it_imports():
    extras = PROJECT["optional-dependencies"]
    on_linux = names(text for text in PROJECT["dependencies"] if "sys_platform == 'linux'" in text)
    assert on_linux - {"inotify-simple"} == names([*extras["server"], *extras["stack"]]) - {"ctxbox"}
    # These two come with, and at the version of, pydantic and psycopg[pool].
    imported = packages_of(graph().modules) - {"pydantic-core", "psycopg-pool"}
    assert imported - names(PROJECT["dependencies"]) == set()
    assert imported <= resolve("x86_64-manylinux_2_34")
