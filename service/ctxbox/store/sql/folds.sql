-- name: chain
-- A fold of this project and those before it, oldest first, up to a size. A fold of 0.1.0 has a document but no record.
WITH RECURSIVE chain AS (
    SELECT folds.*, octet_length(entries::text) AS bytes FROM folds JOIN documents ON id = document_id
    WHERE handle = %(handle)s AND user_id = %(user_id)s AND project = %(project)s
    UNION ALL
    SELECT folds.*, bytes + octet_length(folds.entries::text) FROM folds JOIN chain ON folds.document_id = chain.parent_id
    WHERE bytes < %(limit_bytes)s
)
SELECT handle, entries FROM chain JOIN documents ON id = document_id ORDER BY id;

-- name: add
-- Records the fold whose text has this handle, unless it is recorded already. The record counts towards the quota.
WITH added AS (
    INSERT INTO folds (document_id, parent_id, subagent, tokens_before, tokens_after, entries, baseline)
    SELECT id, (SELECT document_id FROM folds JOIN documents ON id = document_id WHERE handle = %(parent)s),
        %(subagent)s, %(tokens_before)s, %(tokens_after)s, %(entries)s::json, %(baseline)s::json
    FROM documents WHERE handle = %(handle)s
    ON CONFLICT DO NOTHING
    RETURNING document_id, octet_length(entries::text) AS bytes
)
UPDATE documents SET size_bytes = size_bytes + bytes FROM added WHERE id = document_id;

-- name: hold
-- Notes that a session needs these folds, so that their sessions last as long as it does. Counts those that exist.
WITH held AS (
    SELECT session_id FROM documents
    WHERE handle = ANY (%(handles)s::text[]) AND user_id = %(user_id)s AND project = %(project)s AND kind = 'output'
), noted AS (
    INSERT INTO fold_sources (session_id, source_id)
    SELECT DISTINCT %(session_id)s::bigint, session_id FROM held WHERE session_id <> %(session_id)s
    ON CONFLICT DO NOTHING
)
SELECT count(session_id) AS count FROM held;

-- name: add_sizes
-- Adds those that are new, and drops the oldest beyond the limit. Nothing, if the session has just been erased.
WITH dropped AS (
    DELETE FROM context_sizes WHERE session_id = %(session_id)s AND sent_at <= (
        SELECT sent_at FROM context_sizes WHERE session_id = %(session_id)s
        ORDER BY sent_at DESC OFFSET %(kept)s LIMIT 1
    )
)
INSERT INTO context_sizes (session_id, sent_at, sent_tokens, kept_out_tokens, is_fold)
SELECT %(session_id)s, *
FROM unnest(%(sent_at)s::timestamptz[], %(sent_tokens)s::integer[], %(kept_out_tokens)s::integer[], %(is_fold)s::boolean[])
WHERE EXISTS (SELECT FROM sessions WHERE id = %(session_id)s FOR KEY SHARE)
ON CONFLICT DO NOTHING;

-- name: sizes
-- Oldest first.
SELECT sent_at, sent_tokens, kept_out_tokens, is_fold FROM context_sizes
WHERE session_id = %(session_id)s ORDER BY sent_at;
