"""The headers of a request, and the secrets in them."""

import pytest

from jchatmind_tui.config.files import validated
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import RequestSent
from tests.support.script import fails, says


async def test_a_token_in_a_header_is_hidden_when_the_server_quotes_it(start, server):
    server.will(fails(401, "Unknown token tok-0123456789"))
    assistant = start(headers={"Authorization": "Bearer tok-0123456789"})

    await assistant.turn()

    assert "Unknown token" in str(assistant.log.entries) and "tok-0123456789" not in str(assistant.log.entries)


async def test_anthropics_token_goes_as_a_bearer_and_is_kept_out_of_the_log(start, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token-0123456789")
    server.will(says("Hi."))
    assistant = start(provider="anthropic")

    await assistant.turn()

    headers = server.requests[0].headers
    assert headers["authorization"] == "Bearer token-0123456789" and "x-api-key" not in headers
    assert ("Authorization", "Bearer $ANTHROPIC_AUTH_TOKEN") in assistant.events(RequestSent)[0].headers


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])
async def test_the_users_headers_are_sent_and_their_values_are_not_stored(start, server, api):
    server.will(says("Hi."))
    assistant = start(api=api, api_key="dummy", headers={"X-Team": "blue-team", "authorization": "Basic abc"})

    await assistant.turn()

    assert server.requests[0].headers.items() >= {"x-team": "blue-team", "authorization": "Basic abc"}.items()
    assert "blue-team" not in str(assistant.log.entries) and "X-Team" in str(assistant.log.entries)


@pytest.mark.parametrize("headers", [{"X Team": "a"}, {"X-Team": "a\r\nHost: b"}, {"X-Team": "蓝队"}])
def test_a_header_that_cannot_be_sent_is_refused_with_the_settings(headers):
    with pytest.raises(SetupError, match="headers"):
        validated({"headers": headers}, Settings, "config.toml")
