"""`ctxbox init`."""

import difflib
import json
import os
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import click

from ctxbox.agents.contract import Agent, ConfigFile, Programs
from ctxbox.agents.dialect import SERVER_NAME
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.base.errors import CtxboxError, InvalidInputError
from ctxbox.client.credentials import load_login
from ctxbox.client.init.detection import sign_of
from ctxbox.client.init.files import Edit, apply
from ctxbox.client.init.locks import locked
from ctxbox.client.init.ownership import is_wired, plan_agent
from ctxbox.client.init.programs import working_programs
from ctxbox.client.init.scopes import Scope, is_home_folder, user_scope
from ctxbox.client.init.switches import switched_off
from ctxbox.config.opting_out import opt_out_file
from ctxbox.config.project import load_project_config
from ctxbox.git.checkouts import note_initialised
from ctxbox.git.project import checkout_root, project_id
from ctxbox.protocol.headers import WORKSPACE_HEADER
from ctxbox.redaction import redact

_OTHER = "other"
_HOW_TO_OPT_OUT = "To keep a project out, put `enabled = false` in its .ctxbox.toml."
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
@click.option("--global", "is_global", is_flag=True, help="Wire all your projects, through your own settings.")
@click.option("--remove", is_flag=True, help="Take ctxbox out of the config files again.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
def command(names: tuple[str, ...], is_global: bool, remove: bool, dry_run: bool) -> None:
    """Wire ctxbox into this project's coding agents."""
    root = Path.home() if is_global else Path(checkout_root(os.getcwd()))
    if is_home_folder(root) and not (is_global or remove):
        raise InvalidInputError("your home folder is no project; run this in one, or add --global to wire them all")
    if is_global and _OTHER in names:
        raise InvalidInputError("the config for other clients names one project, so it cannot go with --global")
    click.echo("Every project of this user" if is_global else f"Project: {click.format_filename(root)}")
    if names or remove:
        agents = [load_agent(name) for name in dict.fromkeys(names or DIALECTS) if name != _OTHER]
    else:
        agents = _agents_in_use(root)
    programs = Programs() if remove else working_programs()
    scopes = [user_scope(agent) if is_global else Scope(root, agent) for agent in agents]
    edits = _edit(scopes, programs, remove=remove, dry_run=dry_run)
    if not (remove or is_global) and (_OTHER in names or not agents):
        click.echo(_for_other_clients(root, programs))
    if dry_run:
        click.echo("Nothing was changed.")
    elif remove:
        changed = any(edit.before != edit.after for edit in edits)
        where = "in your own settings" if is_global else "here"
        click.echo(f"ctxbox is no longer wired {where}." if changed else f"ctxbox was not wired {where}.")
        if not is_global and any(is_wired(scope.root, scope.agent) for scope in map(user_scope, agents)):
            click.echo(f"Your own settings still wire every project. {_HOW_TO_OPT_OUT}")
    else:
        if not is_global:
            note_initialised(project_id(str(root)))
        _say_what_is_next(root, [scope.agent for scope in scopes], programs, is_global=is_global)


def _edit(scopes: list[Scope], programs: Programs, *, remove: bool, dry_run: bool) -> list[Edit]:
    """Plans every edit before it makes any."""
    with ExitStack() as locks:
        for scope in () if dry_run else scopes:
            for config in scope.agent.configs(programs):
                if isinstance(config, ConfigFile) and config.is_rewritten:
                    locks.enter_context(locked(scope.root / config.path))
        plans = [(scope, plan_agent(scope.root, scope.agent, programs, remove=remove)) for scope in scopes]
        for scope, edits in plans:
            for edit in edits:
                if dry_run:
                    click.echo(_difference(edit, scope), nl=False)
                else:
                    apply(edit, is_private=scope.is_global)
                    _report(edit, scope, remove)
    return [edit for _, edits in plans for edit in edits]


def _agents_in_use(root: Path) -> list[Agent]:
    found = [(agent, sign) for agent in map(load_agent, DIALECTS) if (sign := sign_of(agent, root))]
    for agent, sign in found:
        click.echo(f"Found {agent.title} ({sign})")
    if not found:
        click.echo(f"Found no agent in use. Name one with --agent: {', '.join(DIALECTS)}.")
    return [agent for agent, _ in found]


def _report(edit: Edit, scope: Scope, remove: bool) -> None:
    if edit.before is not None or edit.after is not None:
        click.echo(f"  {_verb(edit):9} {scope.shown(edit.name)}")
    advice = "" if remove else "; delete it and run this again to get ours"
    for key in edit.foreign:
        click.echo(f"            {key} is your own entry, and was kept{advice}")


def _verb(edit: Edit) -> str:
    if edit.before == edit.after:
        return "unchanged"
    return "created" if edit.before is None else "deleted" if edit.after is None else "updated"


def _difference(edit: Edit, scope: Scope) -> str:
    before, after = ((content or b"").decode("utf-8-sig").splitlines() for content in (edit.before, edit.after))
    name = scope.shown(edit.name)
    context_lines = 0 if scope.is_global else 3  # a user's own files hold keys
    lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", n=context_lines, lineterm="")
    shown = "".join(f"{line}\n" for line in lines)
    return redact(shown) if scope.is_global else shown  # a line of theirs may gain a comma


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


def _say_what_is_next(root: Path, agents: list[Agent], programs: Programs, *, is_global: bool) -> None:
    for agent in agents:
        click.echo(f"{agent.title}: {agent.next_step}")
        if agent.folding_explanation:
            click.echo(_about_folding(root, agent.folding_explanation))
        for fact in switched_off(root, agent.title, agent.all_off_switches):
            click.echo(f"Warning: {fact}.")
    if agents and is_global:
        click.echo(f"Every session of these agents is now recorded on the server. {_HOW_TO_OPT_OUT}")
    elif path := opt_out_file(str(root)):
        click.echo(f"Warning: ctxbox is off here, because of `enabled` in {path}.")
    if agents and not is_global and programs != Programs():
        click.echo(
            "ctxbox is not on your PATH, so these files name it by a path that only this machine has. "
            "Before you commit them, put it on the PATH and run `ctxbox init` again."
        )
    if load_login() is None:
        click.echo("You are not logged in yet: run `ctxbox login URL`.")
    elif agents:
        click.echo("`ctxbox doctor` checks the whole chain.")
