"""An indexed file has a fingerprint, so that it is read again only if it has changed."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.execute("ALTER TABLE documents ADD fingerprint text")
