-- name: readable
-- A user's sessions in a project and in the one that holds it, and those shared with them from any; most recently active first.
-- One that holds only its rules and its branch has no work in it.
SELECT s.id, s.user_id AS owner_id, agent_session_id, agent, project, branch, last_seen_at,
    extract(epoch FROM now() - last_seen_at)::float8 AS age_seconds,
    CASE WHEN s.user_id <> %(user_id)s THEN users.name END AS shared_by,
    coalesce((SELECT left(text, 200) FROM events WHERE session_id = s.id AND category = 'prompt' ORDER BY id LIMIT 1), '')
        AS goal
FROM sessions s JOIN users ON users.id = s.user_id
WHERE s.id IN (
    SELECT id FROM sessions WHERE user_id = %(user_id)s AND project IN (%(project)s, %(superproject)s)
    UNION ALL
    SELECT session_id FROM session_shares WHERE user_id = %(user_id)s
) AND EXISTS (SELECT FROM events WHERE session_id = s.id AND category <> 'rule' AND state <> 'branch')
ORDER BY last_seen_at DESC, s.id DESC LIMIT %(limit)s;

-- name: not_searchable
-- Those of these sessions with events that one reader's search copy lacks, in the order given.
SELECT wanted.id FROM unnest(%(ids)s::bigint[]) WITH ORDINALITY AS wanted (id, place)
LEFT JOIN documents d
    ON d.session_id = wanted.id AND kind = 'session' AND user_id = %(user_id)s AND project = %(project)s
WHERE (SELECT max(id) FROM events WHERE session_id = wanted.id)
    > (SELECT coalesce(max(event_id), 0) FROM passages WHERE document_id = d.id AND event_id IS NOT NULL)
ORDER BY place;

-- name: session_documents
-- Those of these documents that belong to a session.
SELECT handle, session_id, kind = 'session' AS holds_events FROM documents
WHERE handle = ANY (%(handles)s::text[]) AND session_id IS NOT NULL;

-- name: user_by_name
SELECT id FROM users WHERE name = %(name)s;

-- name: share
INSERT INTO session_shares (session_id, user_id)
SELECT id, %(reader_id)s FROM sessions WHERE id = %(id)s FOR KEY SHARE
ON CONFLICT DO NOTHING;

-- name: revoke
-- From every session of the owner's that has had this id. The reader's search copies go too.
WITH named AS (
    SELECT id FROM sessions WHERE user_id = %(user_id)s AND agent_session_id = %(agent_session_id)s
), copies AS (
    DELETE FROM documents WHERE user_id = %(reader_id)s AND session_id IN (SELECT id FROM named)
)
DELETE FROM session_shares WHERE user_id = %(reader_id)s AND session_id IN (SELECT id FROM named)
RETURNING session_id;
