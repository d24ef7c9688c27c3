"""`ctx_note`."""

from pydantic import BaseModel, Field

from ctxbox.app.call import Call
from ctxbox.app.tools.reply import Reply
from ctxbox.base.errors import InvalidInputError
from ctxbox.redaction import redact
from ctxbox.sessions.events import TEXT_LIMIT_BYTES
from ctxbox.sessions.extraction import NOTE_KINDS, note
from ctxbox.store.database import Database
from ctxbox.store.recording import add_note


class NoteRequest(BaseModel):
    kind: str = Field(json_schema_extra={"enum": [kind.value for kind in NOTE_KINDS]})
    text: str = Field(max_length=TEXT_LIMIT_BYTES)


class Notes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, call: Call, given: NoteRequest) -> Reply:
        event = note(given.kind.strip().lower(), redact(given.text))
        session_id = await call.session_id()
        if session_id is None:
            raise InvalidInputError(
                "not saved: nothing ties this call to exactly one session. That takes ctxbox's hooks: the user "
                "can run `ctxbox init`, and in Codex must trust them"
            )
        await add_note(self._database, call.identity.user_id, session_id, event)
        return Reply("Noted.")
