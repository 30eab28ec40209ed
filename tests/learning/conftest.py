from tests.pipeline.conftest import lab  # noqa: F401
