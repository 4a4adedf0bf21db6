import json

import pytest

from jchatmind_tui.llm.errors import error_from


def error(message="No", **fields):
    return json.dumps({"error": {"message": message, **fields}})


def gemini_quota(quota_id):
    return f"[{error('You exceeded your current quota', code=429, details=[{'violations': [{'quotaId': quota_id}]}])}]"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (error("Bad model", type="invalid_request_error", code=None, param=None), "Bad model"),
        (f"[{error('Bad model', code=400)}]", "Bad model"),
        ('{"object": "error", "message": "Bad model", "code": "1500"}', "Bad model"),
        ('{"detail": "Bad model"}', "Bad model"),
        ('{"detail": [{"loc": ["body", "model"], "msg": "Field required"}]}', "body.model: Field required"),
        ('{"object": "error", "message": {"detail": [{"msg": "Bad model"}]}}', "Bad model"),
        ('{"error": "Bad model"}', "Bad model"),
        ('{"error": "Bad Request", "message": "Bad model"}', "Bad model"),
        ('{"error": null, "detail": "Bad model"}', "Bad model"),
        (error("Provider returned error", metadata={"raw": "Bad model"}), "Bad model"),
        (error("Provider returned error", metadata={"raw": error("Bad model")}), "Bad model"),
        ("<html><style>h1 { color: red }</style><h1>502 Bad Gateway</h1></html>", "502 Bad Gateway"),
        ("upstream closed", "upstream closed"),
        ("", "(no message)"),
    ],
)
def test_the_servers_own_words_are_found_in_any_shape(body, message):
    assert error_from(body, 400).message == message


@pytest.mark.parametrize("body", [error("x" * 60_000), "[" * 60_000], ids=["long", "deep"])
def test_a_huge_error_is_shortened(body):
    assert len(error_from(body, 500).message) <= 600


@pytest.mark.parametrize(
    "body",
    [
        error(code="context_length_exceeded"),
        error("Your input exceeds the context window of this model"),
        error("This model's maximum context length is 8192 tokens"),
        error("prompt is too long: 210000 tokens > 200000 maximum"),
        error("Please reduce the length of the messages or completion"),
        error("Your request exceeded model token limit: 8192"),
        error("Prompt contains 9000 tokens, too large for model with 8192 maximum context length"),
        error("The number of tokens to keep is greater than the context length"),
        error("This model's maximum prompt length is 8192"),
        error("The input token count (9000) exceeds the maximum number of tokens allowed (8192)"),
        error("Range of input length should be [1, 8192]"),
        error(code="1261"),
        error("Prompt exceeds max length"),
        error(type="exceed_context_size_error", code=500, n_ctx=8192),
        '{"error": "the input is longer than the context length"}',
        error("input length and max_tokens exceed context limit"),
        error("Input tokens exceed the configured limit of 8192"),
        error("The input (9000 tokens) is longer than the model's context length"),
    ],
)
@pytest.mark.parametrize("status", [400, None])
def test_every_providers_overflow_is_recognised(body, status):
    assert error_from(body, status).kind == "overflow"


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, error(code="insufficient_quota"), "quota"),
        (400, error("Your credit balance is too low"), "quota"),
        (402, error("Insufficient Balance"), "quota"),
        (402, "", "quota"),
        (429, error(type="exceeded_current_quota_error"), "quota"),
        (429, error(code="1113"), "quota"),
        (429, gemini_quota("GenerateRequestsPerDayPerProject"), "quota"),
        (413, error("Request too large for model m on tokens per minute (TPM)", code="rate_limit_exceeded"), "quota"),
        (429, error(), "rate_limit"),
        (None, error(type="rate_limit_error"), "rate_limit"),
        (None, error(code="1302"), "rate_limit"),
        (None, error(code=1305), "rate_limit"),
        (429, gemini_quota("GenerateRequestsPerMinutePerProject"), "rate_limit"),
        (429, error("Rate limit reached. Please try again in 4.77s"), "rate_limit"),
        (429, error("Too many tokens, please wait"), "rate_limit"),
        (429, error("Rate limit reached: reduce the length of the messages"), "rate_limit"),
        (529, error(type="overloaded_error"), "server"),
        (408, "", "server"),
        (409, "", "server"),
        (502, "<html>Bad Gateway</html>", "server"),
        (500, error("tools param requires --jinja flag"), "no_tools"),
        (400, '{"error": "tiny does not support tools"}', "no_tools"),
        (400, error('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'), "no_tools"),
        (500, error("Jinja Exception: roles must alternate"), "bad_request"),
        (422, error(), "bad_request"),
        (401, "", "auth"),
        (400, error("API key not valid"), "auth"),
        (404, "404 page not found", "not_found"),
        (400, error(code="tool_use_failed", failed_generation="f(text='rate limit')"), "bad_call"),
    ],
)
def test_a_fault_is_classified_by_its_words_before_its_status(status, body, kind):
    assert error_from(body, status).kind == kind
