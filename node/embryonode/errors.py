"""The one exception that commands show without a traceback."""


class EmbryonodeError(Exception):
    """A fault that the user can mend. Its message says what was wrong, where, and what to do."""
