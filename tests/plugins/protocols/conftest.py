from tests.support.models_world import world  # noqa: F401 - a fixture
