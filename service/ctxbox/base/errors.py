"""Failures that a user can act on. The message says what happened and what to do."""


class CtxboxError(Exception):
    """Shown to the user as it is, with no traceback."""


class InvalidInputError(CtxboxError):
    """The request is wrong or over a limit; repeating it cannot help."""


class DeniedError(CtxboxError):
    """The caller may not do this."""


class NotFoundError(CtxboxError):
    """The thing named does not exist, has expired, or belongs to someone else."""


class BusyError(CtxboxError):
    """A limit on concurrent work or on rate was reached; a later attempt may succeed."""


class UnavailableError(CtxboxError):
    """Docker, Postgres or the server did not answer."""


class VersionError(UnavailableError):
    """The client and the server speak different protocols, so one of them must be upgraded."""
