"""The rules of single providers, for the scripted server to play. The rules of all are in the `*_api` modules."""

import itertools
import json

from tests.support import chat_api
from tests.support.script import events, fails

_numbers = itertools.count(1)


class Provider:
    """A provider with no rules of its own."""

    max_tokens = None

    def refusal(self, request):
        """The error response to a request that breaks a rule, or None."""
        body = request.body
        if self.max_tokens and body.get("max_tokens", 0) > self.max_tokens:
            return fails(400, self.too_many_tokens(body["max_tokens"]))
        return next(self.broken_rules(body, request), None)

    def too_many_tokens(self, asked):
        return f"`max_tokens` must be less than or equal to `{self.max_tokens}`"

    def broken_rules(self, body, request):
        yield from ()

    def served(self, request, reply):
        """The reply as this provider would send it."""
        return reply


class _BindsThoughts(Provider):
    """Takes a thought back only after exactly the prompt that it was made for."""

    def __init__(self):
        self._prompts = {}

    def served(self, request, reply):
        body = request.body
        self._prompts[reply.reasoning] = self._prompt(body, body.get("messages") or body["input"])
        return reply

    def is_bound_elsewhere(self, thought, body, earlier):
        return self._prompts.get(thought) != self._prompt(body, earlier)

    @staticmethod
    def _prompt(body, messages):
        return body.get("system"), body.get("instructions"), body.get("tools"), messages


class Anthropic(_BindsThoughts):
    """Claude Sonnet 5.5 and Opus 5.5."""

    max_tokens = 128_000

    def too_many_tokens(self, asked):
        return f"max_tokens: {asked} > {self.max_tokens}, which is the maximum allowed number of output tokens"

    def broken_rules(self, body, request):
        kinds = ("adaptive", "between_tools") if "sonnet" in body["model"] else ("adaptive",)
        if (kind := body.get("thinking", {}).get("type", "adaptive")) not in kinds:
            yield fails(400, f'"thinking.type.{kind}" is not supported for this model')
        if "temperature" in body:
            yield fails(400, "`temperature` is deprecated for this model")
        for index, message in enumerate(body["messages"]):
            for block in message["content"]:
                if "thinking" in block and self.is_bound_elsewhere(block["thinking"], body, body["messages"][:index]):
                    yield fails(400, f"messages.{index}.content.0: Invalid `signature` in `thinking` block.")

    def served(self, request, reply):
        assert request.body["thinking"].get("display") == "summarized" or not reply.reasoning, "Thoughts are omitted"
        return super().served(request, reply)


class OpenAI(_BindsThoughts):
    """GPT-6 models that always think, at OpenAI or Azure."""

    def broken_rules(self, body, request):
        if "messages" in body and body.get("tools"):
            advice = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
            yield fails(400, f"Function tools with reasoning_effort are not supported for this model. {advice}")
        if body.get("reasoning", {}).get("effort", "low") not in ("low", "medium", "high", "xhigh", "max"):
            yield fails(400, "Unsupported value: 'none' is not supported with this model.", param="reasoning.effort")
        for index, item in enumerate(body.get("input", ())):
            thought = item["summary"][0]["text"] if item.get("type") == "reasoning" else None
            if thought and self.is_bound_elsewhere(thought, body, body["input"][:index]):
                message = f"The encrypted content for item {item['id']} could not be verified."
                yield fails(400, message, code="invalid_encrypted_content")


class _WantsThoughtsBack(Provider):
    def broken_rules(self, body, request):
        if any("tool_calls" in message and "reasoning_content" not in message for message in body["messages"]):
            yield fails(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")


class DeepSeek(_WantsThoughtsBack):
    max_tokens = 393_216


class Kimi(_WantsThoughtsBack):
    def broken_rules(self, body, request):
        yield from super().broken_rules(body, request)
        if body.get("temperature", 1) != 1:
            yield fails(400, "invalid temperature: only 1 is allowed for this model")


class Glm(Provider):
    """GLM-5.3, which always thinks. Only its Flash model can see."""

    max_tokens = 131_072

    def broken_rules(self, body, request):
        is_off = body.get("thinking", {}).get("type") == "disabled"
        if is_off or body.get("reasoning_effort", "low") not in ("low", "high", "max"):
            yield fails(400, "Thinking cannot be turned off for this model; please use low, high, or max")
        if b'"image_url"' in request.raw and "flash" not in body["model"]:
            yield fails(400, "messages.content.type 参数非法，取值范围 ['text']", code="1210")


class Qwen(Provider):
    max_tokens = 131_072

    def too_many_tokens(self, asked):
        return f"InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, {self.max_tokens}]"

    def broken_rules(self, body, request):
        if request.raw.count(b'"cache_control"') > 4:
            yield fails(400, "At most 4 cache_control marks are allowed")


class Gemini(Provider):
    """Signs its calls, sends its thoughts in the content, and counts them only in the total."""

    def broken_rules(self, body, request):
        if "reasoning_effort" in body and "extra_body" in body:
            yield fails(400, "Expected one of either `reasoning_effort` or custom `thinking_config`; found both.")
        if unknown := body.keys() & {"prompt_cache_key", "store", "thinking", "reasoning"}:
            yield fails(400, f"Invalid JSON payload received. Unknown name {unknown.pop()}")
        if any(
            "extra_content" not in message["tool_calls"][0] for message in body["messages"] if "tool_calls" in message
        ):
            yield fails(400, "Function call is missing a thought_signature in functionCall parts.")

    def served(self, request, reply):
        is_asked = '"include_thoughts": true' in json.dumps(request.body.get("extra_body"))
        thought = f"<thought>{reply.reasoning}</thought>" if is_asked and reply.reasoning else ""
        message = chat_api.whole(reply, [f"call_{next(_numbers)}" for _ in reply.calls])["choices"][0]["message"]
        calls = [
            call | {"extra_content": {"google": {"thought_signature": "sig"}}} for call in message.get("tool_calls", ())
        ]
        delta = {"content": thought + reply.text, "tool_calls": calls}
        sent, received, _ = reply.usage
        usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received + 79}
        return events({"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage}, "[DONE]")


class Groq(Provider):
    """Counts the whole output cap against a plan's tokens per minute."""

    max_tokens = 65_536

    def __init__(self, per_minute=250_000):
        self._per_minute = per_minute

    def broken_rules(self, body, request):
        requested = len(request.raw) // 4 + body.get("max_tokens", 2048)
        if requested > self._per_minute:
            counts = f"Limit {self._per_minute}, Requested {requested}"
            yield fails(413, f"Request too large for model on tokens per minute (TPM): {counts}")


class OpenRouter(Provider):
    """Refuses a request whose longest reply would cost more than the account has."""

    def __init__(self, affordable=1_000_000):
        self._affordable = affordable

    def broken_rules(self, body, request):
        asked = body.get("max_tokens", 65_536)
        if asked > self._affordable:
            counts = f"You requested up to {asked} tokens, but can only afford {self._affordable}."
            yield fails(402, f"This request requires more credits, or fewer max_tokens. {counts}")
