import pytest


@pytest.fixture
def small(start, server):
    """Starts an assistant on a model that Ollama says has three billion parameters."""
    server.pages["/api/ps"] = {"models": []}
    server.pages["/api/tags"] = {"models": [{"name": "scripted:latest", "details": {"parameter_size": "3.1B"}}]}
    return start


@pytest.fixture
def embedded(start, server, monkeypatch):
    """Starts an assistant on the embedded model, with the scripted server in the engine's place."""

    async def address(_):
        return server.url.removesuffix("/v1")

    monkeypatch.setattr("jchatmind_tui.llm.local.model.LocalModel._run_engine", address)
    return lambda *approver, **settings: start(*approver, local=True, tool_protocol="native", **settings)
