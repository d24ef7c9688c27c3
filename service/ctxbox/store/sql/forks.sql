-- name: events_of_parent
-- Oldest first, of the session that the agent knows by this id.
SELECT events.created_at, category, text, key, state FROM events JOIN sessions ON sessions.id = session_id
WHERE user_id = %(user_id)s AND agent = %(agent)s AND agent_session_id = %(agent_session_id)s AND NOT superseded
ORDER BY events.id;
