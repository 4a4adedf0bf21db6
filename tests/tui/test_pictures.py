import asyncio
import shlex

import pytest

from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.tui.attachments import picture_paths
from jchatmind_tui.tui.drawing.request import as_messages, readable
from tests.support.assistant import until
from tests.support.pictures import noise, opened, picture, sent_in
from tests.support.script import calls, says


@pytest.fixture
def shot(home):
    path = home / "屏幕 截图 (1).png"
    path.write_bytes(picture("red"))
    return path


@pytest.fixture
def clipboard(monkeypatch):
    def hold(bitmap=None, text=""):
        monkeypatch.setattr("PIL.ImageGrab.grabclipboard", lambda: bitmap)
        monkeypatch.setattr("pyperclip.paste", lambda: text)

    return hold


def test_a_dropped_path_is_recognised_in_every_form(shot):
    escaped = str(shot).replace(" ", "\\ ").replace("(", "\\(").replace(")", "\\)")
    forms = [str(shot), f"{escaped} ", shlex.quote(str(shot)), f'"{shot}"', f"{shot.as_uri()}\n", f"~/{shot.name}"]

    assert [picture_paths(form) for form in forms] == [[str(shot)]] * len(forms)
    assert picture_paths(f"{escaped} {escaped}") == picture_paths(f"{shot}\n{shot}") == [str(shot)] * 2
    assert picture_paths(f"Don't open {shot}") == picture_paths("/gone.png") == picture_paths("/a\0.png") == []


async def test_a_dropped_picture_is_shown_sent_previewed_and_there_after_a_restart(app, server, shot):
    server.will(says("It is red."))
    async with app(size=(80, 24)) as user:
        await user.paste(shlex.quote(str(shot)))
        await user.sees("▣ 屏幕 截图 (1).png 64×48")
        await user.talk(("What is it?", "It is red."))
        assert "▣" not in user.text
    shot.unlink()

    async with app(size=(80, 24), choice=ConversationChoice(latest=True)) as user:
        await user.sees("▀" * 16)
        cells = [segment for strip in user.strips for segment in strip if "▀" in segment.text]
        assert {cell.style.bgcolor.triplet for cell in cells} == {(255, 0, 0)}
        assert user.text.count("▀") == 16 * 6
    assert sent_in(server.requests[0]) == [picture("red")]


async def test_without_colour_the_preview_is_in_shades(app, server, put, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    put("a.png", picture("white"))
    server.will(calls("read_file", file_path="a.png"), says("White."))
    async with app() as user:
        await user.talk(("Look", "White."))
        await user.sees("█" * 24 + "  a.png")


async def test_backspace_removes_a_picture(app, server, shot):
    server.will(says("Nothing."))
    async with app() as user:
        await user.paste(str(shot))
        await user.sees("▣")
        await user.press("backspace")
        await until(lambda: "▣" not in user.text)
        await user.talk(("Hi", "Nothing."))

    assert server.requests[0].last == "Hi"


async def test_a_broken_picture_is_refused_and_its_path_stays_as_text(app, put):
    path = put("a.png", "text")
    async with app() as user:
        await user.paste(str(path))
        await user.sees("a.png is damaged")
        assert user.main.composer.text == str(path)


async def test_a_path_in_a_shell_command_stays_a_path(app, shot):
    async with app() as user:
        await user.paste("!file ")
        await user.paste(str(shot))
        assert user.main.composer.text == f"!file {shot}"


async def test_ctrl_v_attaches_the_clipboards_picture_before_a_quick_enter(app, server, clipboard):
    clipboard(opened(picture("blue")))
    server.will(says("Blue."))
    async with app() as user:
        await user.press("ctrl+v", "enter")
        await user.sees("Blue.")

    assert opened(sent_in(server.requests[0])[0]).getpixel((0, 0)) == (0, 0, 255)


async def test_ctrl_v_still_pastes_text_also_in_a_dialog(app, server, clipboard):
    async with app() as user:
        clipboard()
        await user.press("ctrl+v")
        await user.sees("Found nothing")
        clipboard(text="some words")
        await user.press("ctrl+v")
        await until(lambda: user.main.composer.text == "some words")
        user.app.copy_to_clipboard("needle")
        server.will(says("Hello."))
        await user.talk(("Hi", "Hello."))
        await user.press("alt+m", "ctrl+v")
        await user.sees("needle")


async def test_a_picture_that_is_queued_withdrawn_and_left_as_a_draft_is_still_sent(app, server, put):
    put("a.png", picture())
    server.will(says("Seen."))
    async with app() as user:
        await user.say("/image a.png")
        await user.sees("▣ a.png")
        user.app.session._queue.add(asyncio.Event().wait)
        await user.press("enter")
        await user.sees("queued")
        await user.press("alt+q")
        await user.sees("▣ a.png")

    async with app() as user:
        await user.sees("▣ a.png")
        await user.talk(("Look", "Seen."))

    assert sent_in(server.requests[0]) == [picture()]


async def test_a_picture_in_the_reason_for_a_rejection_reaches_the_model(app, server, shot):
    server.will(calls("write_file", file_path="a.css", content="a {}"), says("I see."))
    async with app() as user:
        await user.say("Style it")
        await until(lambda: user.main.approval.is_pending)
        await user.paste(str(shot))
        await user.talk(("Like this", "I see."))

    assert sent_in(server.requests[-1]) == [picture("red")]


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
async def test_the_inspector_shows_a_note_in_the_place_of_base64(start, server, put, api):
    put("a.png", noise())
    await start(api=api).use("read_file", file_path="a.png")

    text = readable(server.requests[-1].raw)

    assert "characters of base64]" in text and len(text) < 20_000
    assert any(span.text == "[Image]" for block in as_messages(text) for line in block.draw(80) for span in line)


@pytest.mark.parametrize(("width", "height"), [(1280, 14000), (14000, 100)])
async def test_the_preview_says_when_a_picture_was_scaled_too_far_to_read(app, server, shot, width, height):
    shot.write_bytes(picture(size=(width, height)))
    server.will(says("Too small."))
    async with app(size=(80, 24)) as user:
        await user.paste(shlex.quote(str(shot)))
        await user.sees("▣")
        await user.talk(("Read it", "Too small."))

        await user.sees("Scaled down from")
        assert f"{width}×{height}" in user.text and "Crop" in user.text
