-- name: lock_labels
-- Makes writers of one project's labels take turns, so that the later version replaces the earlier.
SELECT pg_advisory_xact_lock(hashtextextended('labels:' || %(project)s, %(user_id)s))

-- name: drop_replaced
-- Erases the older versions of these labels.
DELETE FROM documents
WHERE kind = 'document' AND user_id = %(user_id)s AND md5(project) = md5(%(project)s) AND project = %(project)s
  AND md5(source) = ANY (ARRAY(SELECT md5(unnest(%(source)s::text[])))) AND handle <> ALL (%(handle)s::text[])

-- name: mark_listed
-- Notes which folder's listing these documents came with.
UPDATE documents SET listing = %(prefix)s
WHERE user_id = %(user_id)s AND handle = ANY (%(handles)s::text[]) AND listing IS DISTINCT FROM %(prefix)s

-- name: drop_unlisted
-- Erases a folder's documents that came with an earlier listing. Those indexed by name have none, and stay.
DELETE FROM documents WHERE handle = ANY (ARRAY(
    SELECT handle FROM documents
    WHERE user_id = %(user_id)s AND md5(project) = md5(%(project)s) AND project = %(project)s
      AND listing = ANY (%(replaces)s::text[]) AND starts_with(source, %(prefix)s)
    EXCEPT SELECT unnest(%(handles)s::text[])
))

-- name: fingerprints
-- The fingerprints of a project's indexed files, and their handles in the same order. One row is far quicker to load.
SELECT coalesce(string_agg(fingerprint, ' '), '') AS fingerprints, coalesce(string_agg(handle, ' '), '') AS handles
FROM documents
WHERE user_id = %(user_id)s AND md5(project) = md5(%(project)s) AND project = %(project)s AND fingerprint IS NOT NULL

-- name: renew
-- Makes these documents as if they had just been indexed. The handles come from `fingerprints`, so they are the user's.
UPDATE documents SET stored_at = clock_timestamp(), listing = %(listing)s, is_portable = %(is_portable)s,
    stored_by = (SELECT id FROM sessions WHERE id = %(stored_by)s FOR KEY SHARE)
WHERE handle = ANY (%(handles)s::text[])
RETURNING handle, source, size_bytes, line_count, 0.0::float8 AS age_seconds

-- name: add_documents
-- Adds the documents that are not there yet, and renews the others. Nothing, if their session is not this user's.
INSERT INTO documents (
    user_id, project, kind, session_id, stored_by, is_portable, handle, source, size_bytes, line_count, fingerprint
)
SELECT %(user_id)s, %(project)s, %(kind)s, %(session_id)s,
    (SELECT id FROM sessions WHERE id = %(stored_by)s FOR KEY SHARE), %(is_portable)s, given.*
FROM unnest(
    %(handle)s::text[], %(source)s::text[], %(size_bytes)s::bigint[], %(line_count)s::integer[], %(fingerprint)s::text[]
) AS given (handle, source, size_bytes, line_count, fingerprint)
WHERE %(session_id)s::bigint IS NULL
    OR EXISTS (SELECT FROM sessions WHERE id = %(session_id)s AND user_id = %(user_id)s FOR KEY SHARE)
ON CONFLICT (handle) DO UPDATE SET stored_at = clock_timestamp()
RETURNING id, handle, source, size_bytes, line_count, 0.0::float8 AS age_seconds, xmax = 0 AS is_new

-- name: held_for_sessions
-- The user's outputs that cannot be evicted.
SELECT count(*) AS documents, coalesce(sum(size_bytes), 0) AS size_bytes
FROM documents WHERE user_id = %(user_id)s AND kind = 'output' AND session_id IS NOT NULL

-- name: copy_passages
-- Takes passages in bulk.
COPY passages (document_id, number, first_line, first_column, event_id, happened_at, heading, text) FROM STDIN

-- name: set_counts
-- Records how many passages each new document has.
UPDATE documents SET passage_count = (%(counts)s::integer[])[array_position(%(ids)s::bigint[], id)]
WHERE id = ANY (%(ids)s::bigint[])

-- name: open_session
-- Makes or locks the document that holds a session's events.
INSERT INTO documents (user_id, project, kind, handle, source, session_id)
VALUES (%(user_id)s, %(project)s, 'session', %(handle)s, 'session', %(session_id)s)
ON CONFLICT (session_id, user_id, md5(project)) WHERE kind = 'session' DO UPDATE SET stored_at = clock_timestamp()
RETURNING id, size_bytes, line_count, passage_count

-- name: known_events
-- Which of these events the document holds.
SELECT event_id FROM passages WHERE document_id = %(id)s AND event_id = ANY (%(event_ids)s::bigint[])

-- name: grow_session
-- Records a session document's new size.
UPDATE documents SET size_bytes = %(size_bytes)s, line_count = %(line_count)s, passage_count = %(passage_count)s
WHERE id = %(id)s

-- name: last_event_id
-- The newest event that a session's document holds, or 0.
SELECT coalesce(max(event_id), 0) AS event_id FROM passages
WHERE event_id IS NOT NULL AND document_id = (
    SELECT id FROM documents
    WHERE kind = 'session' AND session_id = %(session_id)s AND user_id = %(user_id)s AND project = %(project)s
)

-- name: by_handle
-- A document, if this caller may see it. A session's events and outputs last as long as the session does, and its
-- outputs can be read from a fork of it too, or by a call that names no session.
SELECT *, extract(epoch FROM now() - stored_at)::float8 AS age_seconds FROM documents
WHERE handle = %(handle)s AND user_id = %(user_id)s AND (project = %(project)s OR is_portable)
  AND (session_id = %(session_id)s
       OR session_id IS NOT NULL AND kind = 'output'
       OR session_id IS NULL AND stored_at > now() - %(retention_days)s * interval '1 day')

-- name: by_label
-- The current version of an indexed document.
SELECT *, extract(epoch FROM now() - stored_at)::float8 AS age_seconds FROM documents
WHERE kind = 'document' AND user_id = %(user_id)s AND md5(project) = md5(%(project)s) AND project = %(project)s
  AND md5(source) = md5(%(source)s) AND stored_at > now() - %(retention_days)s * interval '1 day'

-- name: locate
-- The last passage that starts at or before a place.
SELECT coalesce(max(number), 0) AS number FROM passages
WHERE document_id = %(id)s AND (first_line, first_column) <= (%(line)s, %(column)s)

-- name: passages
-- A run of a document's passages.
SELECT text, heading, first_line, first_column FROM passages
WHERE document_id = %(id)s AND number >= %(number)s AND number < %(number)s::integer + %(count)s
ORDER BY number

-- name: too_old
-- Documents past the age limit, which a session's outputs do not have.
SELECT id, size_bytes FROM documents
WHERE stored_at <= now() - %(retention_days)s * interval '1 day' AND (session_id IS NULL OR kind <> 'output')

-- name: users
-- Everyone who has stored something.
SELECT DISTINCT user_id FROM documents

-- name: over_quota
-- What is left once the quota has been filled: first with sessions' outputs, then with the newest other outputs up to
-- half of it, then with the newest of the rest. An output may be beyond repeating, while a file can be indexed again.
-- The test in `owned` saves sorting in the usual case.
WITH owned AS (
    SELECT id, project, kind, source, size_bytes, stored_at, session_id IS NOT NULL AND kind = 'output' AS is_held
    FROM documents
    WHERE user_id = %(user_id)s AND (
        SELECT sum(size_bytes) > %(quota_bytes)s OR count(*) > %(quota_documents)s
        FROM documents WHERE user_id = %(user_id)s
    )
), ranked AS (
    SELECT *, kind = 'output'
        AND sum(size_bytes) OVER newer_alike <= %(quota_bytes)s / 2
        AND count(*) OVER newer_alike <= %(quota_documents)s / 2 AS is_recent_output
    FROM owned
    WINDOW newer_alike AS (PARTITION BY kind, is_held ORDER BY stored_at DESC, id DESC)
), running AS (
    SELECT *, sum(size_bytes) OVER kept AS bytes, count(*) OVER kept AS documents
    FROM ranked
    WINDOW kept AS (ORDER BY is_held DESC, is_recent_output DESC, stored_at DESC, id DESC)
)
SELECT id, project, kind, source, size_bytes FROM running
WHERE NOT is_held AND (bytes > %(quota_bytes)s OR documents > %(quota_documents)s)

-- name: erase
-- Erases documents; their passages and index entries follow by cascade.
DELETE FROM documents WHERE id = ANY (%(ids)s::bigint[])
