"""The record of each fold, and which sessions rest on another's folds."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.execute("""
        -- A fold's text is a document of its session, which also has the time.
        CREATE TABLE folds (
            document_id bigint PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
            parent_id bigint REFERENCES folds ON DELETE SET NULL,
            subagent text NOT NULL,
            tokens_before integer NOT NULL,
            tokens_after integer NOT NULL,
            entries json NOT NULL
        );
        CREATE INDEX folds_by_parent ON folds (parent_id);

        -- A fork's index leads to the folds of the session that it was forked from.
        CREATE TABLE fold_sources (
            session_id bigint NOT NULL REFERENCES sessions ON DELETE CASCADE,
            source_id bigint NOT NULL REFERENCES sessions ON DELETE CASCADE,
            PRIMARY KEY (session_id, source_id)
        );
        CREATE INDEX fold_sources_by_source ON fold_sources (source_id);
    """)
