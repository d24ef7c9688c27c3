"""What the estimate of folding's gain needs to know of a session."""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.execute("""
        -- Only for a fold that replaced the agent's own history, so that no later request passes through ctxbox.
        ALTER TABLE folds ADD COLUMN baseline json;

        -- What a session has done since its first fold. It holds sizes, never text.
        CREATE TABLE steps_after_folds (
            session_id bigint NOT NULL REFERENCES sessions ON DELETE CASCADE,
            id bigint GENERATED ALWAYS AS IDENTITY,
            happened_at timestamptz NOT NULL DEFAULT now(),
            subagent text NOT NULL,
            kind text NOT NULL,
            size_bytes integer NOT NULL,
            PRIMARY KEY (session_id, id)
        );
    """)
