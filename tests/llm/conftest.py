import pytest


@pytest.fixture
def at(start):
    """Starts an assistant with a provider's preset and default model, on the scripted server."""
    return lambda provider, **settings: start(**{"provider": provider, "model": "", "api_key": "dummy"} | settings)
