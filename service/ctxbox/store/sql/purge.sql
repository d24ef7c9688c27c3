-- Every query here runs, in order and in one transaction, and is reported under its name with the rows that it deleted.
-- `project` and `session` (the agent's id) narrow the purge when they are not null.

-- name: events
DELETE FROM events e USING sessions s
WHERE s.id = e.session_id AND s.user_id = %(user_id)s
    AND s.project = coalesce(%(project)s, s.project) AND s.agent_session_id = coalesce(%(session)s, s.agent_session_id);

-- name: snapshots
DELETE FROM session_resume r USING sessions s
WHERE s.id = r.session_id AND s.user_id = %(user_id)s
    AND s.project = coalesce(%(project)s, s.project) AND s.agent_session_id = coalesce(%(session)s, s.agent_session_id);

-- name: shares
DELETE FROM session_shares shares USING sessions s
WHERE s.id = shares.session_id AND s.user_id = %(user_id)s
    AND s.project = coalesce(%(project)s, s.project) AND s.agent_session_id = coalesce(%(session)s, s.agent_session_id);

-- name: outputs_and_documents
-- Of a session: what its calls and its hooks stored, and what was folded. Passages and their index go with them.
DELETE FROM documents
WHERE user_id = %(user_id)s AND project = coalesce(%(project)s, project) AND (
    %(session)s::text IS NULL
    OR coalesce(session_id, stored_by) IN (
        SELECT id FROM sessions WHERE user_id = %(user_id)s AND agent_session_id = %(session)s
    )
);

-- name: sessions
-- Their call links go with them.
DELETE FROM sessions s
WHERE s.user_id = %(user_id)s
    AND s.project = coalesce(%(project)s, s.project) AND s.agent_session_id = coalesce(%(session)s, s.agent_session_id);

-- name: statistics
DELETE FROM savings
WHERE user_id = %(user_id)s AND project = coalesce(%(project)s, project) AND %(session)s::text IS NULL;
