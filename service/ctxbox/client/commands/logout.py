import os

import click

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.home import home
from ctxbox.client.credentials import forget_login
from ctxbox.client.hook.spool import Spool, spooled_files
from ctxbox.client.progress import say


@click.command("logout")
def command() -> None:
    """Forget the saved login on this machine. The token stays good until an administrator revokes it."""
    try:
        login = forget_login()
    except OSError as error:
        raise InvalidInputError(f"cannot remove the login from {home()} (CTXBOX_HOME): {error.strerror}") from error
    if login is None:
        say("No login was saved.")
    else:
        Spool(login)  # names the token in its spool, so that the next one can take its events over
        say(f"Logged out of {login.url}. The token stays good until an administrator runs `ctxbox token revoke`.")
    if waiting := len(spooled_files()):
        say(f"Undelivered events: {waiting:,}. They stay in {home()} until you log in again, or they expire.")
    if os.environ.get("CTXBOX_URL") and os.environ.get("CTXBOX_TOKEN"):
        say("CTXBOX_URL and CTXBOX_TOKEN still log you in; unset them.")
