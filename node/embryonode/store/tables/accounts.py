"""The tables of who may use the console, and of what they did."""

import sqlalchemy as sa

from embryonode.store.tables.columns import Id, Instant, metadata

# Rows are disabled and never removed, so that a signature's name stays one person's.
accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("full_name", sa.Text, nullable=False),
    # Separated by spaces.
    sa.Column("roles", sa.Text, nullable=False),
    sa.Column("password_hash", sa.Text),
    # An OpenID provider's issuer and subject. Null for a local account.
    sa.Column("identity", sa.Text, unique=True),
    sa.Column("blind", sa.Boolean, nullable=False),
    sa.Column("disabled", sa.Boolean, nullable=False),
    sqlite_autoincrement=True,
)

# Sessions, API tokens and one-time logins. Only the SHA-256 of each secret is kept.
credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("account_id", Id, sa.ForeignKey("accounts.id"), nullable=False, index=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("created_at", Instant, nullable=False),
    sa.Column("used_at", Instant, nullable=False),
    sa.Column("expires_at", Instant, nullable=False),
    sqlite_autoincrement=True,
)

# Triggers refuse to change or remove a row. It has no foreign key, since it outlives what it names.
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("at", Instant, nullable=False, index=True),
    sa.Column("actor", sa.Text, nullable=False, index=True),
    sa.Column("action", sa.Text, nullable=False, index=True),
    sa.Column("embryo", Id, index=True),
    sa.Column("cohort", Id, index=True),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),
    sqlite_autoincrement=True,
)
