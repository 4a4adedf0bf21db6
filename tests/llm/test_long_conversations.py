"""A day's conversation against each provider's own rules, with all that can change the start of a prompt."""

import json
from itertools import count, pairwise

import pytest
from PIL import Image

from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import CallFinished, ContextCompacted, ReplyReceived
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support import providers
from tests.support.request_types import declared_type, fits
from tests.support.script import call, says, step

# The preset, the server that plays it, and a second model. The SDKs declare every field only for their own makers.
PROVIDERS = [
    ("anthropic", providers.Anthropic, "claude-opus-5-5", False),
    ("openai", providers.OpenAI, "gpt-6-astra", False),
    ("deepseek", providers.DeepSeek, "deepseek-v4-pro", True),
    ("kimi", providers.Kimi, "kimi-k3", True),
    ("glm", providers.Glm, "glm-5.3-flash", True),
    ("qwen", providers.Qwen, "qwen3.8-max", True),
    ("gemini", providers.Gemini, "gemini-3.1-pro-preview", True),
    ("openrouter", providers.OpenRouter, "~anthropic/claude-sonnet-latest", True),
]


def without_cache_marks(value):
    if isinstance(value, dict):
        return {name: without_cache_marks(inner) for name, inner in value.items() if name != "cache_control"}
    return list(map(without_cache_marks, value)) if isinstance(value, list) else value


def extends(earlier, later):
    """Whether a request is the one before it with more messages. Only a cache mark may have moved."""
    before, after = without_cache_marks(earlier.body), without_cache_marks(later.body)
    field = "input" if "input" in before else "messages"
    return after | {field: after[field][: len(before[field])]} == before


class Day:
    """Plays turns, and notes the requests before which something changed the start of the prompt."""

    def __init__(self, server):
        self.server = server
        self.changes = set()
        self._numbers = count(1)

    @property
    def accepted(self):
        return [request for request in self.server.requests if not request.was_refused]

    def note_change(self):
        self.changes.add(len(self.accepted))

    async def turn(self, assistant, *own_calls):
        """A turn of six steps, each with thoughts of its own."""
        writes = (call("write_file", file_path=f"{next(self._numbers)}.txt", content="好\n") for _ in count())
        steps = [*own_calls, *(next(writes) for _ in range(5 - len(own_calls)))]
        self.server.will(*(step(one, reasoning=self._thought()) for one in steps))
        self.server.will(says("Done.", reasoning=self._thought()))
        assert await assistant.turn() == "answered"

    def _thought(self):
        return f"Thought {next(self._numbers)}"


@pytest.mark.parametrize(("preset", "provider", "second_model", "allows_more"), PROVIDERS)
async def test_thirty_steps_complete_and_each_request_extends_the_one_before(
    start, server, project, preset, provider, second_model, allows_more
):
    Image.new("RGB", (2400, 1200), "red").save(project / "shot.png")
    day = Day(server.plays(provider()))
    settings = {"provider": preset, "model": "", "api_key": "dummy"}
    assistant = start(**settings)

    await day.turn(assistant, call("remember", key="style", value="Use tabs."))
    await assistant.runtime.aclose()
    # A restart reads the new memory into the system prompt.
    assistant = start(choice=ConversationChoice(id=assistant.log.id), **settings)
    day.note_change()
    await day.turn(assistant, call("read_file", file_path="shot.png"))
    await assistant.runtime.aclose()
    # This restart changes nothing, although the folder has new files.
    assistant = start(choice=ConversationChoice(id=assistant.log.id), **settings)
    await day.turn(assistant)
    day.note_change()
    await assistant.runtime.switch(Settings(**settings | {"base_url": server.url, "model": second_model}))
    await day.turn(assistant)
    day.note_change()
    server.will(says("The files were written.", reasoning="Sum up"))
    await assistant.runtime.context.compact_by_hand("")
    day.note_change()
    await day.turn(assistant)

    steps = [reply for reply in assistant.events(ReplyReceived) if reply.purpose == "step"]
    assert len(steps) == 30 and all(reply.message.reasoning.text.startswith("Thought") for reply in steps)
    assert {result.outcome for result in assistant.events(CallFinished)} == {"ok"}
    assert len(assistant.events(ContextCompacted)) == 1
    breaks = {index for index, pair in enumerate(pairwise(day.accepted), 1) if not extends(*pair)}
    assert breaks == day.changes
    sent = b"".join(request.raw for request in day.accepted)
    assert b"Use tabs." in sent and (b"cannot see images" if preset == "glm" else b"iVBORw0KGgo") in sent
    assert len(server.refusals) <= 1, server.refusals
    for request in server.requests:
        assert fits(request.body, declared_type(request.path), allows_more), json.dumps(request.body)[-2000:]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/messages", {"max_tokens": 1, "messages": [{"role": "user", "content": [{"type": "image"}]}]}),
        ("/v1/messages", {"max_tokens": 1, "messages": [], "thinking": {"type": "adaptive", "display": "all"}}),
        ("/v1/responses", {"input": [{"role": "user", "content": [{"type": "input_image", "detail": "huge"}]}]}),
        ("/v1/chat/completions", {"messages": [], "enable_thinking": True}),
    ],
)
def test_the_check_against_the_sdks_refuses_a_wrong_body(path, body):
    assert not fits(body | {"model": "m", "stream": True}, declared_type(path), False)
