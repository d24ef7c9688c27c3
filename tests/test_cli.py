import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from ctxbox.cli import COMMANDS
from tests.support.server import environment, run_ctxbox


def test_every_command_module_has_its_line_in_the_help():
    for package, commands in COMMANDS.items():
        assert {module.name for module in pkgutil.iter_modules(import_module(package).__path__)} == set(commands)


def test_the_short_option_gives_help_at_every_level():
    assert "dashboard" in run_ctxbox("-h", env=environment()).stdout
    assert "--admin" in run_ctxbox("token", "create", "-h", env=environment()).stdout


def test_the_help_loads_no_command():
    done = subprocess.run([sys.executable, "-v", "-m", "ctxbox", "--help"], capture_output=True, text=True)
    assert "ctxbox.cli" in done.stderr and ".commands" not in done.stderr


def test_a_mistyped_command_gets_a_suggestion():
    refused = run_ctxbox("stat", env=environment())
    assert refused.returncode == 2 and "Did you mean" in refused.stderr and "'stats'" in refused.stderr


def test_a_shell_can_complete_commands_and_options():
    def complete(words):
        asking = {"_CTXBOX_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        program = Path(sys.executable).with_name("ctxbox")
        return subprocess.run(program, env=environment() | asking, capture_output=True, text=True).stdout

    assert complete("ctxbox das") == "plain,dashboard\n"
    assert complete("ctxbox stats --js") == "plain,--json\n"


def test_dashboard_prints_its_address():
    env = environment(url="http://127.0.0.1:9", token="test")
    assert run_ctxbox("dashboard", env=env).stdout == "http://127.0.0.1:9/dashboard\n"
