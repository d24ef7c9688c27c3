-- For scripts/restore. Run on the database in use, this prints the statements that end, in a restored backup of it,
-- every token and every share that it no longer honours. They change nothing in a backup of another deployment.
SELECT format($statements$
    UPDATE tokens SET revoked_at = now()
    WHERE revoked_at IS NULL AND id <> ALL (%2$L::text[]) AND (SELECT id FROM deployment) = %1$L;

    WITH ended AS (
        DELETE FROM session_shares
        WHERE session_id || ' ' || user_id <> ALL (%3$L::text[]) AND (SELECT id FROM deployment) = %1$L
        RETURNING session_id, user_id
    )
    DELETE FROM documents WHERE (session_id, user_id) IN (SELECT * FROM ended);
$statements$,
    id,
    ARRAY(SELECT id FROM tokens WHERE revoked_at IS NULL),
    ARRAY(SELECT session_id || ' ' || user_id FROM session_shares)
) FROM deployment;
