"""A token may be for metrics alone, a document knows where it came from, and stored text is indexed again."""

from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE tokens ADD is_metrics_only boolean NOT NULL DEFAULT false;

        -- The session whose call stored it. Purging that session erases the document; its expiry does not.
        ALTER TABLE documents ADD stored_by bigint REFERENCES sessions ON DELETE SET NULL;
        CREATE INDEX documents_by_storing_session ON documents (stored_by) WHERE stored_by IS NOT NULL;
        -- Whether its handle opens in every project of its user.
        ALTER TABLE documents ADD is_portable boolean NOT NULL DEFAULT false;

        -- Terms now fold more letters. The server indexes the text again in the background.
        UPDATE documents SET indexed_count = 0, term_count = 0 WHERE indexed_count > 0;
        TRUNCATE passage_terms;
    """)
