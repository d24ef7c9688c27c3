"""Keeps what is folded on the ctxbox server. Nothing of a conversation but screened text goes there."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ctxbox.client.http.connection import Server, workspace_headers
from ctxbox.client.screening.conversation import ConversationScreen
from ctxbox.folding.archive import Batch, Receipt
from ctxbox.git.project import checkout_root

_ANSWER_SECONDS = 15


class ServerArchive(ConversationScreen):
    """The archive of one session, or of one of its subagents. It raises a `CtxboxError` while the server is away.

    `folder` is where the agent was started, and `session` is the id that the agent's hooks report. `details`
    go with each fold, for the statistics: a mod's `baseline`, or `is_archive`.
    """

    def __init__(
        self, server: Server, folder: str, agent: str, session: str, subagent: str = "", **details: object
    ) -> None:
        super().__init__(folder)
        self._server = server
        self._session_fields = {"agent": agent, "session": session}
        self._fold_fields = {"subagent": subagent, **details}

    def store(self, batch: Batch) -> Receipt:
        answer = self._call("/v1/folds", _ANSWER_SECONDS, batch=asdict(batch), **self._fold_fields)
        return Receipt(answer["handle"], answer["numbers"], answer["index"])

    def holds(self, handle: str) -> bool:
        """Whether the server has this fold. If it is another session's, as in a fork, it now lasts as long as this."""
        return bool(self._call("/v1/folds/state", handle=handle)["holds"])

    def report_sizes(self, sizes: Sequence[dict[str, Any]], seconds: float) -> None:
        self._call("/v1/folds/sizes", seconds, sizes=sizes)

    def _call(self, path: str, seconds: float = _ANSWER_SECONDS, **fields: object) -> Any:
        headers = workspace_headers(checkout_root(self._folder))
        return self._server.call("POST", path, self._session_fields | fields, headers, seconds=seconds)
