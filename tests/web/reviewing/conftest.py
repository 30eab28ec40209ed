from tests.web.laboratory import graded  # noqa: F401
