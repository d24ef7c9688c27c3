-- name: in_scope
-- Whether a search may see one of its project's documents. Other queries include this by name, in braces.
project = %(project)s
AND (session_id = ANY (%(history)s::bigint[]) OR (
    (session_id = %(session_id)s
     OR kind = 'output' AND session_id IN (SELECT source_id FROM fold_sources f WHERE f.session_id = %(session_id)s)
     OR session_id IS NOT NULL AND kind = 'output' AND %(handles)s::text[] IS NOT NULL
     OR session_id IS NULL AND stored_at > (SELECT now() - %(retention_days)s * interval '1 day'))
    AND (%(source)s::text IS NULL OR strpos(lower(source), lower(%(source)s)) > 0
         OR %(source)s = 'session' AND session_id IS NOT NULL)
    AND (%(handles)s::text[] IS NULL OR handle = ANY (%(handles)s))
))

-- name: project
-- The documents of the searcher's project. Also included by name.
documents WHERE user_id = %(user_id)s AND md5(project) = md5(%(project)s)

-- name: candidates
-- The text and origin of the passages in `best`. Also included by name.
SELECT found.* FROM best, LATERAL (
    SELECT handle, source, text, heading, first_line, first_column, event_id IS NOT NULL AS is_event,
           extract(epoch FROM now() - coalesce(happened_at, stored_at))::float8 AS age_seconds
    FROM passages JOIN documents ON id = document_id
    WHERE (document_id, number) = (best.document_id, best.number) OFFSET 0
) AS found

-- name: prefer_indexes
-- Statistics lag behind bulk writes, and the planner does not know that reading `keys` from a row is dear.
SELECT set_config('enable_seqscan', 'off', true), set_config('enable_sort', 'off', true),
       set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_custom_plan', true),
       set_config('work_mem', '32MB', true), set_config('statement_timeout', '15s', true)

-- name: owners_with_backlog
-- The projects that have passages to index.
SELECT DISTINCT user_id, project FROM documents WHERE indexed_count < passage_count

-- name: unindexed
-- A project's next passages to index. Small documents go first, so that a huge one does not hold them up.
SELECT next.*
FROM (
    SELECT id, indexed_count FROM documents
    WHERE user_id = %(user_id)s AND project = %(project)s AND indexed_count < passage_count
    ORDER BY passage_count - indexed_count, id DESC LIMIT %(count)s
) AS waiting, LATERAL (
    SELECT document_id, number, text, heading, first_line, first_column FROM passages
    WHERE document_id = waiting.id AND number >= indexed_count AND number < indexed_count + %(count)s
    ORDER BY number
) AS next
LIMIT %(count)s

-- name: claim
-- Advances each document's mark, unless someone else has moved it.
UPDATE documents SET indexed_count = indexed_count + run.count, term_count = term_count + run.terms
FROM unnest(%(ids)s::bigint[], %(starts)s::integer[], %(counts)s::integer[], %(terms)s::bigint[])
    AS run (id, start, count, terms)
WHERE documents.id = run.id AND indexed_count = run.start
RETURNING documents.id

-- name: copy_terms
-- Takes index entries in bulk.
COPY passage_terms (document_id, number, length, keys, counts) FROM STDIN

-- name: merge_pending_keys
-- GIN's pending list makes a batch quick to add, but every look-up reads all of it.
SELECT gin_clean_pending_list('passage_terms_by_key'), gin_clean_pending_list('passage_terms_sample')

-- name: corpus
-- The project's size, for BM25, and how much is in scope.
SELECT coalesce(sum(passage_count), 0) AS passages, coalesce(sum(indexed_count), 0) AS indexed,
       coalesce(sum(term_count), 0)::bigint AS terms,
       coalesce(sum(passage_count) FILTER (WHERE {in_scope}), 0) AS visible,
       coalesce(sum(passage_count - indexed_count) FILTER (WHERE indexed_count < passage_count AND {in_scope}), 0)
           AS backlog,
       coalesce(sum(size_bytes) FILTER (WHERE {in_scope}), 0)::bigint AS visible_bytes
FROM {project}

-- name: frequencies
-- How many passages hold each key: exactly for a rare key, and from the sample for a common one.
SELECT array_agg(coalesce(
    (SELECT 16 * count(*) FROM passage_terms
     WHERE keys[1:] @> ARRAY[key] AND hashint8(document_id * 65599 + number) & 15 = 0 HAVING count(*) >= 40),
    (SELECT count(*) FROM passage_terms WHERE keys @> ARRAY[key])
) ORDER BY place) AS counts
FROM unnest(%(keys)s::bigint[]) WITH ORDINALITY AS wanted (key, place)

-- name: rank
-- Shortlists passages by which of the rarer keys they hold, then orders the shortlist by full BM25. With no
-- nominating keys, the shortlist is everything in scope.
WITH wanted AS (
    SELECT * FROM unnest(%(keys)s::bigint[], %(weights)s::float8[]) WITH ORDINALITY AS wanted (key, weight, place)
), nominated AS (
    SELECT document_id, number
    FROM wanted, LATERAL (
        SELECT document_id, number, length FROM passage_terms WHERE keys @> ARRAY[key] OFFSET 0
    ) AS holders
    -- IS TRUE makes this one hashed look-up a row, whatever the planner believes about the tables' sizes.
    WHERE place <= %(nominators)s AND (document_id IN (SELECT id FROM {project} AND {in_scope})) IS TRUE
    GROUP BY document_id, number
    ORDER BY sum(weight / (10 + length / %(average)s)) DESC, document_id DESC, number DESC
    LIMIT %(shortlist)s
), shortlist AS (
    SELECT * FROM nominated
    UNION ALL
    SELECT id, generate_series(0, indexed_count - 1) FROM {project} AND {in_scope} AND %(nominators)s = 0
), entries AS MATERIALIZED (
    -- Copying fetches each out-of-line value once, instead of once for each key.
    SELECT entry.* FROM shortlist, LATERAL (
        SELECT document_id, number, keys[1:] AS keys, counts || ''::bytea AS counts,
               %(k1)s * (1 - %(b)s + %(b)s * length / %(average)s) AS damping
        FROM passage_terms WHERE (document_id, number) = (shortlist.document_id, shortlist.number) OFFSET 0
    ) AS entry
), best AS (
    SELECT document_id, number FROM entries
    WHERE %(nominators)s > 0 OR keys && %(keys)s::bigint[]
    ORDER BY (
        -- A passage's keys are sorted, and width_bucket is a binary search.
        SELECT sum(weight * (1 - damping / (get_byte(counts, width_bucket(key, keys) - 1) + damping)))
        FROM wanted WHERE keys[width_bucket(key, keys)] = key
    ) DESC, document_id DESC, number DESC
    LIMIT %(count)s
)
{candidates}

-- name: scan
-- Finds strings without the index. The C collation folds only ASCII's case, and is several times quicker.
WITH recent AS (
    SELECT id, indexed_count, sum(size_bytes) OVER (ORDER BY stored_at DESC, id DESC) - size_bytes AS newer_bytes
    FROM {project} AND {in_scope} AND (NOT %(unindexed_only)s OR indexed_count < passage_count)
), matches AS (
    SELECT document_id, number, count(*) OVER (PARTITION BY fragment) AS frequency
    FROM recent, LATERAL (
        SELECT document_id, number, lower(text COLLATE "C") AS lowered FROM passages
        WHERE document_id = recent.id AND number >= CASE WHEN %(unindexed_only)s THEN indexed_count ELSE 0 END
        OFFSET 0
    ) AS passage, LATERAL (
        SELECT fragment FROM unnest(%(fragments)s::text[]) AS fragment WHERE strpos(lowered, fragment) > 0 OFFSET 0
    ) AS contained
    WHERE newer_bytes < %(scan_bytes)s
), best AS (
    SELECT document_id, number FROM matches GROUP BY document_id, number
    ORDER BY sum(1 / sqrt(frequency)) DESC, document_id DESC, number DESC
    LIMIT %(count)s
)
{candidates}
