-- name: lock_user
-- One writer for each user, so that event ids follow the order of delivery.
SELECT pg_advisory_xact_lock(hashtextextended('sessions of ' || %(user_id)s::text, 0));

-- name: claim_receipts
-- The ids that have not been delivered before.
INSERT INTO hook_receipts (user_id, id) SELECT %(user_id)s, unnest(%(ids)s::uuid[])
ON CONFLICT DO NOTHING
RETURNING id;

-- name: open_session
-- The session that the agent knows by this id, made if need be. It stays in the project where it began.
INSERT INTO sessions (user_id, project, agent, agent_session_id, checkout, started_at)
VALUES (%(user_id)s, %(project)s, %(agent)s, %(agent_session_id)s, %(checkout)s, %(at)s)
ON CONFLICT (user_id, agent_session_id, agent) WHERE NOT superseded DO UPDATE SET last_seen_at = now()
RETURNING id, project, branch, checkout, ended_at IS NOT NULL AS ended;

-- name: supersede
-- Sets aside earlier work under the same id. Rules and the branch can arrive just ahead of a start, and are not work.
UPDATE sessions SET superseded = true, ended_at = coalesce(ended_at, now())
WHERE user_id = %(user_id)s AND agent = %(agent)s AND agent_session_id = %(agent_session_id)s AND NOT superseded
    AND EXISTS (SELECT FROM events WHERE session_id = sessions.id AND category <> 'rule' AND state <> 'branch');

-- name: delete_ended
-- What a retention of zero asks for when the next session starts.
DELETE FROM sessions WHERE user_id = %(user_id)s AND project = %(project)s AND ended_at IS NOT NULL
    AND NOT EXISTS (  -- a fork that goes on needs its folds
        SELECT FROM fold_sources JOIN sessions fork ON fork.id = session_id
        WHERE source_id = sessions.id AND fork.ended_at IS NULL
    );

-- name: save_session
-- Appends events in order, and brings the session's row up to date.
WITH added AS (
    INSERT INTO events (session_id, created_at, category, text, key, state)
    SELECT %(id)s, at, category, text, key, state
    FROM unnest(%(times)s::timestamptz[], %(categories)s::text[], %(texts)s::text[], %(keys)s::text[], %(states)s::text[])
        WITH ORDINALITY AS given (at, category, text, key, state, place)
    ORDER BY place
    RETURNING stored_bytes
)
UPDATE sessions SET
    branch = %(branch)s,
    checkout = %(checkout)s,
    compactions = compactions + %(compactions)s,
    ended_at = CASE WHEN %(ended)s THEN coalesce(ended_at, now()) END,
    event_count = event_count + (SELECT count(*) FROM added),
    stored_bytes = stored_bytes + (SELECT coalesce(sum(stored_bytes), 0) FROM added)
WHERE id = %(id)s;

-- name: add_note
-- Appends one event, unless a repeat of this statement finds it already last.
WITH added AS (
    INSERT INTO events (session_id, created_at, category, text, key, state)
    SELECT id, %(at)s, %(category)s, %(text)s, %(key)s, %(state)s FROM sessions
    WHERE id = %(id)s AND user_id = %(user_id)s AND NOT EXISTS (
        SELECT FROM (SELECT * FROM events WHERE session_id = %(id)s ORDER BY id DESC LIMIT 1) AS latest
        WHERE created_at = %(at)s AND text = %(text)s
    )
    RETURNING stored_bytes
)
UPDATE sessions SET event_count = event_count + 1, stored_bytes = sessions.stored_bytes + added.stored_bytes
FROM added WHERE id = %(id)s;

-- name: recent_events
-- Newest first.
SELECT category, text, key, state FROM events WHERE session_id = %(id)s ORDER BY id DESC LIMIT %(limit)s;

-- name: link_call
INSERT INTO call_links (call_id, session_id, checkout) VALUES (%(call_id)s, %(id)s, %(checkout)s)
ON CONFLICT (call_id, session_id) DO UPDATE SET checkout = excluded.checkout, created_at = now();

-- name: unlink_call
DELETE FROM call_links WHERE call_id = %(call_id)s AND session_id = %(id)s;
