"""SQLite and PostgreSQL, made to behave alike."""
