"""Who is asking, and whether they may: login, sessions, roles and the audit trail."""
