import time

import pytest

from ctxbox.client.http.connection import workspace_headers
from ctxbox.server.dashboard.access import SIGN_IN
from tests.support.developer import Developer
from tests.support.histories import batch_of
from tests.support.server import eventually

pytestmark = pytest.mark.anyio

ONE_ROW_TABLES = {"alembic_version", "deployment"}


async def test_every_table_is_emptied_by_age(start_server, project):
    server = start_server(pool_size=0)
    user = server.user()
    developer = Developer(project, user.url, user.token)
    developer.hook("UserPromptSubmit", prompt="I don't follow. Build the numbat")
    developer.hook("PreToolUse", tool_name="mcp__ctxbox__ctx_note", tool_use_id="call")
    developer.restore()
    await user.output(None, "shell", "seq 9000")
    user.request("POST", SIGN_IN, data={"token": user.token})
    developer.run("ctxbox", "sessions", "share", "s1", server.user().name)
    size = {"time": time.time(), "sent_tokens": 1, "kept_out_tokens": 0, "is_fold": False}
    headers = workspace_headers(str(developer.project))
    sizes = {"agent": "claude-code", "session": "s1", "sizes": [size]}
    user.request("POST", "/v1/folds/sizes", headers=headers, json=sizes)
    index = ""
    for session in ("s1", "its fork"):
        fold = {"agent": "claude-code", "session": session, "batch": batch_of("Built", index)}
        index = user.request("POST", "/v1/folds", headers=headers, json=fold).json()["index"]
    server.sql(
        "INSERT INTO steps_after_folds (session_id, subagent, kind, size_bytes) SELECT id, '', 'call', 0 FROM sessions"
    )
    server.sql("INSERT INTO homes SELECT id, 'a node' FROM users")
    tables = {name for (name,) in server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}
    tables.remove("servers")  # a cluster's, whose own members drop the silent

    def filled():
        return {table for table in tables if server.sql(f"SELECT 1 FROM {table} LIMIT 1")}

    eventually(lambda: filled() == tables)
    server.stop()
    server.sql("UPDATE tokens SET revoked_at = now()")
    times = "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'"
    for table, column in server.sql(f"{times} AND data_type = 'timestamp with time zone'"):
        server.sql(f"UPDATE {table} SET {column} = {column} - interval '91 days'")
    server.start()
    eventually(lambda: filled() <= {*ONE_ROW_TABLES, "users", "homes"})
    server.stop()  # a user goes in the round after the last of their rows
    server.start()
    eventually(lambda: filled() == ONE_ROW_TABLES)
