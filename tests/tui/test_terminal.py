"""What only a real terminal shows: how keys arrive, what is written, and what is left behind."""

import signal
import threading

import pytest

from jchatmind_tui.tui.app import QUIET_SECONDS
from tests.support.script import calls, says
from tests.support.terminal import CTRL_C, CTRL_Y, ESC


def test_a_held_key_answers_once(terminal, server, project):
    server.will(*(calls("write_file", file_path=name, content="x") for name in ("first", "second")), says("Both."))
    app = terminal("Write two files")
    app.sees("^N reject")

    def hold():
        app.type(CTRL_Y)
        return "Create second" in app.text

    app.until(hold)
    for _ in range(10):
        hold()
        app.read(0.03)
    assert (project / "first").exists() and not (project / "second").exists()

    app.read(2 * QUIET_SECONDS)
    app.type(CTRL_Y)
    app.sees("Both.")
    assert (project / "second").exists()


def test_new_lines_pastes_and_chinese_reach_the_model_whole(terminal, server):
    server.will(says("收到。"))
    app = terminal()
    app.type("junk\x15one\x0atwo\x1b\rthree\x1b[13;2u\x1b[200~第四\r\n\t第五\x1b[201~六")
    app.sees("六")
    app.type("\r")
    app.sees("收到。")

    assert server.requests[0].last == "one\ntwo\nthree\n第四\n\t第五六"


@pytest.mark.parametrize("newline", ["\r", "\n", "\r\n"])
@pytest.mark.parametrize("repeats", [1, 200])
def test_a_paste_that_the_terminal_does_not_mark_waits_for_enter(terminal, server, newline, repeats):
    server.will(says("Received."))
    text = "if a + b:\n\t打印()\n\n" * repeats + "the end"
    app = terminal()
    app.type(text.replace("\n", newline))
    app.until(lambda: "the end" in app.text or "[Paste" in app.text)
    app.type("\r")
    app.sees("Received.")

    assert [request.last for request in server.requests] == [text]


def test_the_terminals_cursor_follows_a_search_and_returns_to_the_composer(terminal):
    app = terminal()

    def before_the_cursor():
        cursor = app.screen.cursor
        return "".join(app.screen.buffer[cursor.y][x].data for x in range(cursor.x))

    app.type("草稿\x10")
    app.sees("type to search")
    for typed in ("un", "do 撤销"):
        app.type(typed)
        app.until(lambda typed=typed: before_the_cursor().endswith(typed))
    app.type(ESC)

    app.until(lambda: before_the_cursor().endswith("草稿"))


def test_esc_stops_a_stream_and_the_next_message_works(terminal, server):
    server.will(says("Never ending", gate=threading.Event()), says("Next."))
    app = terminal("Go")
    app.sees("Never ending")
    app.type(ESC)
    app.sees("Interrupted")
    app.type("Again\r")
    app.sees("Next.")

    assert [message["content"] for message in server.requests[-1].messages[1:]] == ["Go", "Never ending", "Again"]


def test_a_models_escape_codes_never_reach_the_terminal(terminal, server):
    server.will(says("a\x1b]52;c;aGk=\x07 \x9b2J [x](http://e/\x1b]0;t) end"))
    app = terminal("Go")
    app.sees("end")

    assert b"\x1b]52" not in app.raw and b"\x1b]0;t" not in app.raw and "\x9b".encode() not in app.raw


@pytest.mark.parametrize(
    "leave", [lambda app: app.type(CTRL_C * 2), lambda app: app.process.send_signal(signal.SIGTERM)]
)
def test_leaving_in_mid_stream_restores_the_terminal_and_keeps_the_reply(terminal, server, leave):
    server.will(says("Half said", gate=threading.Event()))
    app = terminal("Go")
    app.sees("Half said")
    leave(app)

    assert app.exit_status() == 0 and app.is_restored
    terminal("-c").sees("Half said")


def test_ctrl_underscore_undoes_typing(terminal):
    app = terminal()
    app.type("second thoughts")
    app.sees("second thoughts")
    app.type("\x15")
    app.sees("@ for files")
    app.type("\x1f")

    app.sees("second thoughts")
