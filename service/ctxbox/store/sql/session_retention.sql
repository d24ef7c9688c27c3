-- name: expired_sessions
-- Under a retention of zero, an ended session waits for the next start. One that never ended goes once abandoned.
-- A session whose folds a fork still needs waits for that fork.
WITH expired AS (
    SELECT id FROM sessions
    WHERE (%(retention_days)s > 0 AND ended_at < now() - %(retention_days)s * interval '1 day')
        OR last_seen_at < now() - greatest(%(abandoned_days)s, %(retention_days)s) * interval '1 day'
), needed AS (
    SELECT source_id FROM fold_sources WHERE session_id NOT IN (SELECT id FROM expired)
)
DELETE FROM sessions WHERE id IN (SELECT id FROM expired EXCEPT SELECT source_id FROM needed);

-- name: oversized_sessions
-- The oldest events go, tool calls before what was asked and agreed.
WITH ranked AS (
    SELECT session_id, id, sum(stored_bytes) OVER (
        PARTITION BY session_id
        ORDER BY category IN ('prompt', 'plan', 'task', 'rule', 'decision', 'constraint', 'rejected', 'blocker')
            OR state = 'branch' DESC, id DESC
    ) AS kept_bytes
    FROM events WHERE session_id IN (SELECT id FROM sessions WHERE stored_bytes > %(session_bytes)s)
), gone AS (
    DELETE FROM events e USING ranked r
    WHERE e.session_id = r.session_id AND e.id = r.id AND r.kept_bytes > %(session_bytes)s
    RETURNING e.session_id, e.stored_bytes
)
UPDATE sessions s SET event_count = event_count - lost.events, stored_bytes = s.stored_bytes - lost.bytes
FROM (SELECT session_id, count(*) AS events, sum(stored_bytes) AS bytes FROM gone GROUP BY 1) AS lost
WHERE s.id = lost.session_id;

-- name: users_over_quota
-- Their oldest ended sessions go, but for those whose folds a running fork needs.
DELETE FROM sessions WHERE ended_at IS NOT NULL AND id IN (
    SELECT id FROM (
        SELECT id, sum(stored_bytes + 1000) OVER (PARTITION BY user_id ORDER BY ended_at DESC NULLS FIRST, id) AS total
        FROM sessions
    ) AS running WHERE total > %(user_bytes)s
    EXCEPT SELECT source_id FROM fold_sources JOIN sessions forks ON forks.id = session_id WHERE forks.ended_at IS NULL
);

-- name: old_call_links
-- A link is removed when its call ends; these calls never did. A day allows for a long wait at a permission prompt.
DELETE FROM call_links WHERE created_at < now() - interval '1 day'
    OR created_at < (SELECT created_at FROM call_links ORDER BY created_at DESC OFFSET 100000 LIMIT 1);

-- name: old_receipts
-- A receipt must outlast the hook's spool, which keeps an event for seven days.
DELETE FROM hook_receipts WHERE created_at < now() - interval '8 days'
    OR created_at < (SELECT created_at FROM hook_receipts ORDER BY created_at DESC OFFSET 5000000 LIMIT 1);
