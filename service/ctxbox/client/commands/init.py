"""`ctxbox init`."""

import difflib
import json
import os
from pathlib import Path
from urllib.parse import quote

import click

from ctxbox.agents.contract import Agent, Programs
from ctxbox.agents.dialect import SERVER_NAME
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.base.errors import CtxboxError
from ctxbox.client.credentials import load_login
from ctxbox.client.init.detection import sign_of
from ctxbox.client.init.files import Edit, apply
from ctxbox.client.init.ownership import plan_agent
from ctxbox.client.init.programs import working_programs
from ctxbox.client.init.switches import switched_off
from ctxbox.config.project import load_project_config
from ctxbox.git.checkouts import note_initialised
from ctxbox.git.project import checkout_root, project_id
from ctxbox.protocol.headers import WORKSPACE_HEADER

_OTHER = "other"
_ALIASES = {"claude": "claude-code", "gemini": "gemini-cli", "copilot": "vscode"}  # as their programs are called


class _AgentName(click.Choice[str]):
    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(_ALIASES.get(value, value), param, ctx)


@click.command()
@click.option(
    "--agent",
    "names",
    multiple=True,
    type=_AgentName([*DIALECTS, _OTHER]),
    help="Repeatable. Default: those in use. `other` prints the config for any MCP client.",
)
@click.option("--remove", is_flag=True, help="Take ctxbox out of the config files again.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
def command(names: tuple[str, ...], remove: bool, dry_run: bool) -> None:
    """Wire ctxbox into this project's coding agents."""
    root = Path(checkout_root(os.getcwd()))
    click.echo(f"Project: {click.format_filename(root)}")
    if names or remove:
        agents = [load_agent(name) for name in dict.fromkeys(names or DIALECTS) if name != _OTHER]
    else:
        agents = _agents_in_use(root)
    programs = Programs() if remove else working_programs()
    edits = [edit for agent in agents for edit in plan_agent(root, agent, programs, remove=remove)]
    for edit in edits:
        if dry_run:
            click.echo(_difference(edit), nl=False)
        else:
            apply(edit)
            _report(edit, remove)
    if not remove and (_OTHER in names or not agents):
        click.echo(_for_other_clients(root, programs))
    if dry_run:
        click.echo("Nothing was changed.")
    elif remove:
        changed = any(edit.before != edit.after for edit in edits)
        click.echo("ctxbox is no longer wired here." if changed else "ctxbox was not wired here.")
    else:
        note_initialised(project_id(str(root)))
        _say_what_is_next(root, agents, programs)


def _agents_in_use(root: Path) -> list[Agent]:
    found = [(agent, sign) for agent in map(load_agent, DIALECTS) if (sign := sign_of(agent, root))]
    for agent, sign in found:
        click.echo(f"Found {agent.title} ({sign})")
    if not found:
        click.echo(f"Found no agent in use. Name one with --agent: {', '.join(DIALECTS)}.")
    return [agent for agent, _ in found]


def _report(edit: Edit, remove: bool) -> None:
    if edit.before is not None or edit.after is not None:
        click.echo(f"  {_verb(edit):9} {edit.name}")
    advice = "" if remove else "; delete it and run this again to get ours"
    for key in edit.foreign:
        click.echo(f"            {key} is your own entry, and was kept{advice}")


def _verb(edit: Edit) -> str:
    if edit.before == edit.after:
        return "unchanged"
    return "created" if edit.before is None else "deleted" if edit.after is None else "updated"


def _difference(edit: Edit) -> str:
    before, after = ((content or b"").decode("utf-8-sig").splitlines() for content in (edit.before, edit.after))
    lines = difflib.unified_diff(before, after, f"a/{edit.name}", f"b/{edit.name}", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _for_other_clients(root: Path, programs: Programs) -> str:
    login = load_login()
    stdio = {"command": programs.ctxbox, "args": ["mcp"], "cwd": str(root)}
    headers = {"Authorization": "Bearer YOUR_TOKEN", WORKSPACE_HEADER: quote(str(root), errors="surrogateescape")}
    http = {"type": "http", "url": f"{login.url if login else 'http://127.0.0.1:8765'}/mcp", "headers": headers}
    first, second = (json.dumps({"mcpServers": {SERVER_NAME: entry}}, indent=2) for entry in (stdio, http))
    return (
        f"For any other MCP client, paste this into its config:\n{first}\n"
        f"If it cannot start a program, use this; the folder must then be one that the server may mount:\n{second}"
    )


def _about_folding(root: Path, explanation: str) -> str:
    try:
        is_on = load_project_config(str(root)).fold
    except CtxboxError as error:
        return f"Warning: {error}. Until you correct it, nothing is folded.\n{explanation}"
    return explanation if is_on else "Folding is off, because .ctxbox.toml has `fold = false`."


def _say_what_is_next(root: Path, agents: list[Agent], programs: Programs) -> None:
    for agent in agents:
        click.echo(f"{agent.title}: {agent.next_step}")
        if agent.folding_explanation:
            click.echo(_about_folding(root, agent.folding_explanation))
        for fact in switched_off(root, agent.title, agent.all_off_switches):
            click.echo(f"Warning: {fact}.")
    if agents and programs != Programs():
        click.echo(
            "ctxbox is not on your PATH, so these files name it by a path that only this machine has. "
            "Before you commit them, put it on the PATH and run `ctxbox init` again."
        )
    if load_login() is None:
        click.echo("You are not logged in yet: run `ctxbox login URL`.")
    elif agents:
        click.echo("`ctxbox doctor` checks the whole chain.")
