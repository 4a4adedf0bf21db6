import shlex
import sys
import threading

import pyperclip
import pytest

from jchatmind_tui.core.mentions import Mention, mentions
from tests.support.assistant import until
from tests.support.script import call, says, step

BIG = "".join(f"pasted line {n}\n" for n in range(50))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("See @a.py.", [Mention("a.py")]),
        ("看看@a.py里的函数，和@说明.md", [Mention("a.py"), Mention("说明.md")]),
        ('@"my notes.md":3-5 and @a.py#L7', [Mention("my notes.md", 3, 5), Mention("a.py", 7, 7)]),
        ("me@a.py, @decorator and @a.pyc", []),
    ],
)
def test_only_names_of_files_are_mentions(text, found):
    assert mentions(text, {"a.py", "a", "说明.md", "my notes.md"}.__contains__) == found


async def test_a_file_is_completed_fuzzily_and_attached_by_its_lines(app, server, project):
    (project / "docs").mkdir()
    (project / "docs/设计 notes.md").write_text("one\ntwo\nthree\nfour\n")
    server.will(says("Read."))
    async with app() as user:
        await user.press(*"@设nt")
        await user.sees("docs/设计 notes.md")
        await user.press("tab", *":2-3")
        await user.talk((" please", "Read."))

    sent = server.requests[0].last
    assert sent.startswith('@"docs/设计 notes.md":2-3 please') and "2|two\n3|three" in sent and "four" not in sent


async def test_an_attachment_is_under_the_rules_of_read_file(app, server, project):
    (project / ".env").write_text("PASSWORD=hunter2")
    (project.parent / "outside.txt").write_text("hunter2")
    server.will(says("Nothing."))
    async with app() as user:
        await user.say("See @../outside.txt and @.env now")
        await user.sees(".env may hold secrets")
        await user.press("ctrl+n")
        await user.sees("Nothing.")

    assert "hunter2" not in server.requests[0].last and "outside the project" in server.requests[0].last


async def test_a_slash_command_is_completed(app):
    async with app() as user:
        await user.press(*"/mod")
        await user.sees("Switch model")
        await user.press("enter", *"plan", "enter")
        await user.sees("plan · read only")


async def test_history_and_the_draft_are_kept_across_runs(app, server):
    server.will(says("One."), says("Two."))
    async with app() as user:
        await user.talk(("修复登录", "One."), ("Second", "Two."))
        await user.paste("unsent")
    async with app() as user:
        composer = user.main.composer
        assert composer.text == "unsent"
        await user.press("up", "up")
        assert composer.text == "修复登录"
        await user.press("down", "down")
        assert composer.text == "unsent"

        await user.press("ctrl+u", "ctrl+r", "登", "enter")
        await until(lambda: composer.text == "修复登录")


async def test_a_large_paste_folds_stays_editable_and_is_sent_whole(app, server):
    server.will(says("Got it."))
    async with app() as user:
        composer = user.main.composer
        await user.paste(BIG)
        assert composer.text == f"[Paste 1: {len(BIG)} characters]"
        await user.press("backspace")
        assert composer.text == ""

        await user.paste(BIG)
        await user.press("alt+e", "x")
        assert composer.text == f"{BIG}x"
        await user.talk((BIG, "Got it."))

    assert server.requests[0].last == f"{BIG}x{BIG}".strip()


async def test_a_queued_message_shows_and_can_be_withdrawn(app, server):
    gate = threading.Event()
    server.will(says("Working on it", gate=gate))
    async with app() as user:
        await user.say("Start")
        await user.sees("Working on it")
        await user.say("Never mind")
        await user.sees("↳ Never mind")
        await user.press("alt+q")
        gate.set()
        await user.finishes()

        assert user.main.composer.text == "Never mind" and len(server.requests) == 1


async def test_the_source_of_a_code_block_is_copied_both_ways(app, server, system_clipboard):
    server.will(says("Use **this**:\n\n```python\nif x:\n\ty()\n```"))
    async with app() as user:
        await user.talk(("How?", "y()"))
        await user.say("/copy")
        await user.sees("python")
        await user.press("down", "enter")
        await until(lambda: system_clipboard)

        assert system_clipboard == [user.app.clipboard] == ["if x:\n\ty()\n"]


def test_a_message_is_written_in_the_editor_and_alt_keys_arrive(terminal, server, monkeypatch):
    monkeypatch.setenv("VISUAL", f"""{sys.executable} -c "import sys; open(sys.argv[1], 'a').write(' and more')" """)
    server.will(says("Heard."))
    app = terminal()
    app.type("Begun")
    app.sees("Begun")
    app.type("\x07")
    app.sees("Begun and more")
    app.type("\r")
    app.sees("Heard.")
    app.sees("Enter send")
    app.type("\x1bu")
    app.sees("nothing to take back")

    assert server.requests[0].last == "Begun and more"


async def test_copy_does_not_claim_success_without_a_clipboard(app, server, monkeypatch):
    def refuse(_):
        raise pyperclip.PyperclipException

    monkeypatch.setattr("pyperclip.copy", refuse)
    server.will(says("Here."))
    async with app() as user:
        await user.talk(("How?", "Here."))
        await user.say("/copy")

        await user.sees("No clipboard found")


async def test_chinese_after_an_english_word_fills_the_row(app):
    async with app(size=(80, 24)) as user:
        await user.paste("fix " + "这是一段很长的话，" * 8)

        await user.sees("fix 这是一段")


async def test_typing_between_two_presses_of_ctrl_c_keeps_the_app_open(app):
    async with app() as user:
        await user.press("a", "ctrl+c", "b", "ctrl+c", "c")

        assert user.app.is_running and user.main.composer.text == "c"


async def test_a_draft_typed_over_a_recalled_message_survives_the_arrow_keys(app, server):
    server.will(says("One."), says("Two."))
    async with app() as user:
        await user.talk(("First", "One."), ("Second", "Two."))
        await user.press("up", "ctrl+u", *"new", "down")
        assert user.main.composer.text == "new"

        await user.press("up", "down")
        assert user.main.composer.text == "new"


async def test_the_words_after_a_command_that_refuses_can_be_recalled(app):
    async with app() as user:
        await user.say("/fix the failing test")
        await user.sees("Nothing is waiting")
        await user.press("up")

        assert user.main.composer.text == "/fix the failing test"


def test_the_turn_goes_on_while_the_editor_is_open(terminal, server, project, monkeypatch):
    gate = threading.Event()
    waits_for_the_write = "touch opened; until test -e made.txt; do sleep 0.05; done; echo Edited > $0"
    monkeypatch.setenv("VISUAL", shlex.join(["sh", "-c", waits_for_the_write]))
    server.will(step(call("write_file", file_path="made.txt", content="a"), text="Begun.", gate=gate), says("Done."))
    app = terminal("--mode", "auto", "Make it")
    app.sees("Begun.")

    app.type("\x07")
    app.until((project / "opened").exists)
    gate.set()

    app.sees("Edited")
    app.sees("Done.")
