"""Parsing a server's error response into a message and a kind of failure."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from jchatmind_tui.core.events import FailureKind
from jchatmind_tui.core.messages import dig
from jchatmind_tui.core.text import one_line, well_formed

# In order: a bad call quotes the model, which may have written anything; an exhausted quota often
# comes as a rate limit; and a rate limit may speak of tokens.
_PATTERNS: tuple[tuple[FailureKind, str], ...] = (
    ("bad_call", r"tool_use_failed|error parsing tool call|failed to parse tool call"),
    # DashScope words its limit per minute as an exhausted quota. Only the link in it tells them apart.
    ("rate_limit", r"#token-limit"),
    (
        "quota",
        r"insufficient_quota|credit balance is too low|insufficient balance|exceeded_current_quota_error"
        r'|"code": ?"?1113\b|"quotaId": ?"[^"]*PerDay|request too large.*tokens per minute',
    ),
    ("rate_limit", r'rate.?limit|"code": ?"?130[25]\b|"quotaId": ?"[^"]*PerMinute'),
    (
        "overflow",
        r"context_length_exceeded|exceeds the context window|maximum context length|prompt (is )?too long"
        r"|reduce the length of the messages|exceeded model token limit|maximum prompt length is"
        r"|(greater|longer) than the (model's )?context length|exceeds the maximum number of tokens allowed"
        r'|range of input length should be|"code": ?"?1261\b|prompt exceeds max length'
        r"|exceed_context_size_error|exceeds the available context size|exceed context limit"
        r"|input tokens exceed the configured limit|request_too_large|n_keep\W.{0,20}>= ?n_ctx"
        r"|loaded with context length of only|context window exceeds limit|input is too long",
    ),
    (
        "no_tools",
        r"does not support tools|requires --jinja|--enable-auto-tool-choice|no endpoints found that support tool"
        r"|(tools?|tool calling|tool use|function calling)\W* (is |are )?not supported",
    ),
    (
        "stale_reasoning",
        r"invalid\W+(signature|data)\W+in\W+(redacted_)?thinking|thinking\W.{0,60}cannot be modified"
        r"|invalid_encrypted_content"
        r"|encrypted content.{0,80}could not be (verified|decrypted)|(corrupted|invalid) thought.signature",
    ),
    (
        "bad_schema",
        r"invalid schema for function|\.input_schema|tools(\[\d+\])?\.(function\.)?parameters"
        r"|function_declarations\[",
    ),
    # These come with a status that would mean something else.
    ("bad_request", r"jinja exception|image input"),
    ("auth", r"invalid.api.key|api key not valid|authentication_error"),
    (
        "not_found",
        r"model_not_found|model_decommissioned|(invalid|not a valid|unknown) model"
        r"|model\W.{0,80}(not exist|not found)"
        r"|model (\S+ )?(has been|is|was) (decommissioned|retired|deprecated|no longer available)",
    ),
)
_BY_STATUS: dict[int, FailureKind] = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "not_found",
    405: "not_found",
    408: "server",
    409: "server",
    410: "not_found",
    413: "overflow",
    429: "rate_limit",
}
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600}
_WINDOW = re.compile(
    r"(?:context (?:length|size|window|limit)|token limit|prompt length|configured limit|tokens allowed)"
    r"(?: is| of| of only|:)? \(?(\d{3,})(?!\d| \+)|> (\d{3,})|(\d{3,}) maximum context|should be \[1 ?(\d{3,})\]"
    r"|n_ctx\W+(\d{3,})",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"<(style|script)\b.*?(</\1>|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE)


class ProviderError(Exception):
    """A request to a model provider failed."""

    def __init__(self, kind: FailureKind, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.status = status
        self.retry_after: float | None = None
        self.should_retry: bool | None = None


def error_from(body: str, status: int | None, headers: Mapping[str, str] | None = None) -> ProviderError:
    """Parse an error response. `status` is None for an error inside a response that began successfully."""
    try:
        payload = json.loads(body)
        searchable = json.dumps(payload, ensure_ascii=False)
        message = _message_in(payload)
    except (ValueError, RecursionError):
        payload = None
        searchable = body
        message = _MARKUP.sub(" ", body)
    kind = _kind(searchable, status or _status_in(payload))
    parameter = dig(payload, "error", "param")
    if parameter and str(parameter) not in message:
        message += f" (parameter {parameter})"
    window = dig(payload, "error", "n_ctx")
    if window and not window_in(message):
        message += f" (context size {window})"
    error = ProviderError(kind, well_formed(one_line(message, 600)) or "(no message)", status)
    error.retry_after = _wait(headers or {}, body)
    error.should_retry = {"true": True, "false": False}.get((headers or {}).get("x-should-retry", ""))
    return error


def window_in(message: str) -> int | None:
    """The context window that an overflow error names."""
    match = _WINDOW.search(message.replace(",", ""))
    return int(next(filter(None, match.groups()))) if match else None


def affordable_tokens(message: str, asked: int | None) -> int | None:
    """The output cap that a refusal over credit or a plan leaves room for. `asked` is the cap that was sent."""
    if afford := re.search(r"can only afford (\d+)", message):
        return int(afford[1])
    # Groq counts the whole cap against a plan's tokens per minute.
    allowance = re.search(r"Limit (\d+), Requested (\d+)", message)
    return asked - (int(allowance[2]) - int(allowance[1])) if allowance and asked else None


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    """The seconds to wait before a retry, from a header or else from the error message."""
    written = f"{headers['retry-after-ms']}ms" if "retry-after-ms" in headers else headers.get("retry-after", "")
    if date := parsedate_tz(written):
        return max(0.0, mktime_tz(date) - time.time())
    in_body = re.search(r'(?:try again in|retry in|"retryDelay":) ?"?(\d[\dhms.]*s)', body)
    amounts = re.findall(r"(\d+(?:\.\d+)?)(ms|[hms]?)", written or (in_body[1] if in_body else ""))
    return sum(float(number) * _SECONDS[unit] for number, unit in amounts) if amounts else None


def _status_in(payload: Any) -> int | None:
    """The error's `code`, if that is an HTTP status of 4xx or 5xx."""
    if isinstance(payload, list) and payload:
        return _status_in(payload[0])
    code = str(dig(payload, "error", "code") or dig(payload, "code"))
    return int(code) if re.fullmatch(r"[45]\d\d", code) else None


def _kind(text: str, status: int | None) -> FailureKind:
    """Classify a failure by its wording, or by its HTTP status if the wording is not a known one."""
    for kind, pattern in _PATTERNS:
        if re.search(pattern, text[:20_000], re.IGNORECASE):
            return kind
    if status is None:
        return "bad_request" if "invalid_request_error" in text else "server"
    return _BY_STATUS.get(status, "server" if status >= 500 else "bad_request")


def _message_in(payload: Any) -> str:
    match payload:
        case [first, *_]:
            return _message_in(first)
        case {"metadata": {"raw": str(raw)}} if raw:
            return error_from(raw, None).message
        case {"loc": list(place), "msg": str(text)}:
            return f"{'.'.join(map(str, place))}: {text}"
        case {"message": str(text), "failed_generation": str(written)} if written:
            return f"{text} The call was: {written}"
        case dict():
            for key in ("message", "error", "detail", "msg"):
                if payload.get(key):
                    return _message_in(payload[key])
            return json.dumps(payload, ensure_ascii=False)
        case str():
            return payload
        case _:
            return json.dumps(payload, ensure_ascii=False)
