-- name: create
-- Add a token, and its user if new.
WITH owner AS (
    INSERT INTO users (name) VALUES (%(user)s) ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id
)
INSERT INTO tokens (id, user_id, sha256, roots, is_admin, is_metrics_only, expires_at)
SELECT %(id)s, id, %(sha256)s, %(roots)s, %(is_admin)s, %(is_metrics_only)s, now() + %(lifetime)s::interval FROM owner
ON CONFLICT (sha256) DO NOTHING;

-- name: identify
-- Who holds this token, if it is still good.
SELECT users.id AS user_id, users.name AS user, tokens.id AS token_id, roots, is_admin, is_metrics_only
FROM tokens JOIN users ON users.id = user_id
WHERE sha256 = %(sha256)s AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now());

-- name: list
-- Every token, oldest first.
SELECT tokens.id, users.name AS user, roots, is_admin, is_metrics_only, tokens.created_at, expires_at,
    CASE WHEN revoked_at IS NOT NULL THEN 'revoked' WHEN expires_at <= now() THEN 'expired' ELSE 'active' END AS status
FROM tokens JOIN users ON users.id = user_id
ORDER BY tokens.created_at;

-- name: ids_of
-- Those of one user, dead ones too.
SELECT id FROM tokens WHERE user_id = %(user_id)s;

-- name: revoke
-- Revoke by a token's id, by the token itself, or all of a user's.
UPDATE tokens SET revoked_at = coalesce(revoked_at, now())
WHERE id = %(target)s OR sha256 = %(sha256)s OR user_id IN (SELECT id FROM users WHERE name = %(target)s)
RETURNING id;

-- name: prune
-- Delete the tokens that stopped working long ago.
DELETE FROM tokens WHERE least(revoked_at, expires_at) < now() - %(age)s::interval;

-- name: prune_users
-- Delete the users of whom nothing is left.
DELETE FROM users u WHERE created_at < now() - %(age)s::interval
    AND NOT EXISTS (SELECT FROM tokens WHERE user_id = u.id)
    AND NOT EXISTS (SELECT FROM sessions WHERE user_id = u.id)
    AND NOT EXISTS (SELECT FROM documents WHERE user_id = u.id)
    AND NOT EXISTS (SELECT FROM executions WHERE user_id = u.id);
