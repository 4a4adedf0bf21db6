import pytest

from jchatmind_tui import doctor
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.sandbox_check import check_sandbox
from tests.support.script import call, calls, fails, says, step

KEY = "dummy-0123456789"
COUNTS = says("One, two, three, four, five.")
READS = calls("read_file", file_path="README.md")
ANSWERS = says("It is Marmalade.")


@pytest.fixture
def examine(server, project, capsys):
    server.pages["/v1/models"] = {"data": [{"id": "scripted", "context_length": 64000}]}

    def examine(**flags):
        flags = {"base_url": server.url, "model": "scripted", "api_key": KEY} | flags
        status, report = doctor.run(Launch(project, flags, {})), capsys.readouterr().out
        assert KEY not in report
        return status, report

    return examine


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])
def test_a_healthy_model_passes_every_check(examine, server, api):
    server.will(COUNTS, READS, ANSWERS)

    status, report = examine(api=api)

    assert (status, report[report.index("✓ settings") :].count("✓")) == (0, 8) and "64,000 tokens" in report
    assert "A large model" in report and "Tools: all" in report and "Repairs: none" in report


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])
def test_the_round_trip_sends_the_models_call_back_with_its_thoughts_and_a_result(examine, server, api):
    server.will(COUNTS, step(call("read_file", file_path="README.md"), reasoning="Look first"), ANSWERS)

    _, report = examine(api=api, effort="low")

    assert "Look first" in server.requests[-1].raw.decode() and "marmalade" in server.requests[-1].raw.decode()
    assert "answered from the result" in report and "Its thoughts arrive" in report and "Effort: low" in report


def test_a_model_has_room_to_think_before_its_first_words(examine, server):
    server.will(COUNTS, READS, ANSWERS)

    examine()

    assert min(request.body["max_tokens"] for request in server.requests) >= 4096


def test_the_profile_is_shown_with_the_users_own_changes(examine, server):
    server.will(COUNTS, READS, ANSWERS)

    _, report = examine(model="qwen2.5:3b", model_profile={"tools": ["read_file"], "repairs": {"read_first": False}})

    assert "A small model" in report and "Tools: read_file\n" in report and "Repairs: duplicate_calls, " in report


@pytest.mark.parametrize(
    ("script", "flags", "status", "words"),
    [
        ([], {"model": "", "base_url": ""}, 2, "No model is configured"),
        ([], {"base_url": "nowhere"}, 2, "Write it like"),
        ([fails(401, f"Wrong key {KEY}")], {}, 1, "Check the API key"),
        ([fails(404, "No such model")], {"model": "typo"}, 1, "The server has: scripted"),
        ([fails(503, "Busy")], {}, 1, "Wait a moment"),
        ([COUNTS, says("I cannot.")], {"tool_protocol": "native"}, 1, "--tool-protocol react"),
        ([COUNTS, fails(500, "requires --jinja flag")], {"tool_protocol": "native"}, 1, "Turn tool calling on"),
        ([COUNTS, READS, fails(401, "No")], {}, 1, "✗ tool results"),
        ([COUNTS, READS, says("I have no idea.")], {}, 0, "did not answer from it"),
        ([says("One."), READS, ANSWERS], {}, 0, "Turn off buffering"),
        ([COUNTS, READS, ANSWERS], {"stream": False}, 0, "Leave out --no-stream"),
        ([COUNTS, READS, ANSWERS], {"model": "unlisted"}, 0, "Set --context-window"),
        ([fails(400, "Unknown field stream_options"), COUNTS, READS, ANSWERS], {}, 0, "refused stream_options"),
    ],
)
def test_whatever_is_wrong_is_told_with_its_fix(examine, server, script, flags, status, words):
    server.will(*script)

    found, report = examine(**flags)

    assert found == status and words in report


def test_ollamas_small_window_is_told_whatever_the_setting_says(examine, server):
    server.pages = {"/api/ps": {"models": [{"name": "scripted:latest", "context_length": 4096}]}}
    server.will(COUNTS, READS, ANSWERS)

    assert "Only 4,096 tokens. Start Ollama with OLLAMA_CONTEXT_LENGTH" in examine(context_window=64000)[1]


def test_what_was_learned_is_shown_with_how_to_forget_it(examine, server):
    server.will(fails(400, "Unknown field stream_options"), COUNTS, READS, ANSWERS, COUNTS, READS, ANSWERS)
    examine()

    assert "lessons.json to forget" in examine()[1]


def test_it_says_what_works_of_the_sandbox(layered, project):
    assert {finding.subject: finding.state for finding in check_sandbox(project) if finding.subject != "sandbox"} == {
        "layers": "ok",
        "network": "ok",
    }


def test_it_says_why_no_layer_works(no_layer, project):
    [finding] = [finding for finding in check_sandbox(project) if finding.subject == "layers"]

    assert finding.state == "warning" and "overlayfs is not allowed" in finding.detail and "5.11" in finding.detail


def test_it_gives_the_profile_that_ubuntus_apparmor_needs(sandboxed, no_sandbox, project, home, monkeypatch):
    (home / "switch").write_text("1\n")
    monkeypatch.setattr("jchatmind_tui.sandbox_check._APPARMOR_SWITCH", home / "switch")

    [finding] = check_sandbox(project)

    assert "{ userns, }" in finding.detail and "apparmor_parser" in finding.detail
