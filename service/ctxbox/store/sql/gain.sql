-- name: add_steps
-- Appends what the hooks reported, if a mod has folded this session.
INSERT INTO steps_after_folds (session_id, subagent, kind, size_bytes)
SELECT %(id)s, subagent, kind, 0
FROM unnest(%(subagents)s::text[], %(kinds)s::text[]) WITH ORDINALITY AS given (subagent, kind, place)
WHERE EXISTS (SELECT FROM folds JOIN documents ON id = document_id WHERE session_id = %(id)s AND baseline IS NOT NULL)
ORDER BY place;

-- name: add_read_back
-- For a search, which has no handle, if the session has a fold. For a read, if the handle is a fold's.
INSERT INTO steps_after_folds (session_id, subagent, kind, size_bytes)
SELECT id, '', %(kind)s, %(size_bytes)s FROM sessions
WHERE id = %(session_id)s
    AND EXISTS (SELECT FROM folds JOIN documents ON id = document_id WHERE session_id = %(session_id)s)
    AND (%(handle)s = '' OR EXISTS (SELECT FROM folds JOIN documents ON id = document_id WHERE handle = %(handle)s))
FOR KEY SHARE;

-- name: folded_sessions
-- One user's that were in use within the period, in one project unless that is null.
SELECT id, agent FROM sessions
WHERE user_id = %(user_id)s AND project = coalesce(%(project)s, project) AND last_seen_at >= %(since)s
    AND (
        EXISTS (SELECT FROM context_sizes WHERE session_id = sessions.id AND kept_out_tokens > 0)
        OR EXISTS (
            SELECT FROM folds JOIN documents ON documents.id = document_id
            WHERE session_id = sessions.id AND baseline IS NOT NULL
        )
    );

-- name: mod_folds
-- Oldest first.
SELECT stored_at AS time, subagent, tokens_before, tokens_after, baseline
FROM folds JOIN documents ON id = document_id WHERE session_id = %(session_id)s AND baseline IS NOT NULL ORDER BY id;

-- name: steps
-- Newest first.
SELECT happened_at AS time, subagent, kind, size_bytes FROM steps_after_folds
WHERE session_id = %(session_id)s ORDER BY id DESC LIMIT %(limit)s;
