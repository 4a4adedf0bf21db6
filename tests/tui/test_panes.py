import random
import re
import threading

import pytest

from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.assistant import until
from tests.support.script import call, calls, fails, says, step

HOSTILE = "[/] [b open \x1b[2J\x1b]0;title\x07 [@click=app.quit]x[/] &#27;[31m"
LONG = "\n\n".join(f"Paragraph {n}." for n in range(1, 61))


async def test_all_three_panes_move_before_the_reply_ends(app, server):
    gate = threading.Event()
    server.will(says("Half an **answer**", reasoning="Let me think", gate=gate, usage=(1200, 41, 600)))
    async with app(context_window=16000) as user:
        await user.say("Question")
        for live in ("Half an answer", "∴ Let me think", "◇ request", "output   ~7"):
            await user.sees(live)

        gate.set()
        for final in ("1.2k → 41", "1.2k / 16k", "50% cached", "output   41", "tok/s"):
            await user.sees(final)


async def test_counts_that_the_provider_did_not_give_are_marked(app, server):
    server.will(says("one two three", usage=None))
    async with app() as user:
        await user.say("Question")
        await user.sees("output   ~3")
        await user.sees("input    ~")


async def test_a_row_of_the_trace_opens_in_full(app, server, calc):
    server.will(calls("read_file", file_path="calc.py"), says("Read."))
    async with app() as user:
        await user.say("Read it")
        await user.sees("2 ◆ request")
        await user.press("ctrl+t", "up", "enter")
        await user.sees("2|    return a - b")
        assert '"file_path": "calc.py"' in user.text

        await user.press("escape", "up", "enter")
        await user.sees("Request 1")
        await user.press("escape", "h", "i")
        assert user.main.composer.text == "hi"


async def test_the_view_follows_the_end_only_while_the_user_is_there(app, server):
    gate = threading.Event()
    server.will(step(call("get_current_time"), text=LONG, gate=gate), says("The very end."))
    async with app() as user:
        await user.say("Go")
        await user.sees("Paragraph 60.")
        await user.press("pageup")
        await user.sees("more below")
        places = list(user.main.conversation.places)

        gate.set()
        await user.finishes()
        await user.sees("2 ◆ request")
        assert user.main.conversation.places == places and "The very end." not in user.text

        await user.press("pagedown", "pagedown")
        await user.sees("The very end.")
        assert user.main.conversation.top is None


async def test_text_is_selected_with_the_mouse_and_copied(app, server):
    server.will(says("alpha 中文 beta\n\ngamma delta"))
    async with app() as user:
        await user.say("Go")
        await user.sees("gamma delta")
        await user.pilot.mouse_down(offset=(8, 3))
        await user.pilot.hover(offset=(6, 5))
        await user.pilot.mouse_up(offset=(6, 5))
        await user.press("ctrl+c")

        assert user.app.clipboard == "中文 beta\n\ngamma"


async def test_a_message_sent_meanwhile_steers_and_esc_returns_an_undelivered_one(app, server):
    first, second = threading.Event(), threading.Event()
    server.will(says("One.", gate=first), says("Two.", gate=second))
    async with app() as user:
        await user.say("Start")
        await user.sees("One.")
        await user.say("用中文")
        await user.sees("↳ 用中文")
        first.set()
        await user.sees("Two.")
        assert server.requests[-1].last == "用中文"

        await user.say("Never delivered")
        await user.press("x", "escape")
        await user.sees("Interrupted")
        assert user.main.composer.text == "Never delivered\nx"


async def test_a_failure_shows_the_servers_words_and_retry_sends_the_message_again(app, server):
    server.will(fails(401, "That key is revoked"), says("Welcome back."))
    async with app() as user:
        await user.say("Hello")
        await user.sees("That key is revoked")
        await user.say("/retry")
        await user.sees("Welcome back.")

    assert server.requests[0].raw == server.requests[1].raw


async def test_outside_text_stays_text_in_every_pane(app, server):
    write = call("write_file", file_path="[b \x1b[1m.txt", content=HOSTILE)
    server.will(step(write, call(HOSTILE), text=HOSTILE, reasoning=HOSTILE), fails(401, HOSTILE))
    async with app(size=(200, 40)) as user:
        await user.say(HOSTILE)
        await user.sees("Create [b ‹U+001B›[1m.txt")
        await user.sees("∴ [/]")
        screens = [user.text]
        await user.press("ctrl+y")
        await user.sees("answered 401")
        await user.press("ctrl+t", "home")
        for _ in user.main.trace.blocks:
            await user.press("enter")
            screens.append(user.text)
            await user.press("escape", "down")

    assert screens[0].count("[/] [b open") >= 4
    assert not any(character in screen for screen in screens for character in "\x1b\x07")


async def test_no_size_crashes_it(app, server, calc):
    table = "| a | 中文 |\n|---|---|\n| long long cell | b |\n\n> - 1. `deep`\n\n```python\nx = '中'\n```"
    server.will(step(call("delete_file", file_path="calc.py"), text=table, reasoning="想一想"))
    sizes = random.Random(7)
    async with app() as user:
        await user.say("Go")
        await user.sees("^N reject")
        for keys in ((), ("ctrl+t",), ("f1",)):
            await user.press(*keys)
            for size in [(1, 1), (4, 30), (6, 9), (300, 3), (sizes.randint(2, 200), sizes.randint(2, 60))]:
                await user.pilot.resize_terminal(*size)
        await user.pilot.resize_terminal(120, 36)
        await user.press("escape")
        await user.sees("long long cell")


async def test_on_a_narrow_screen_the_side_panes_are_a_tab(app):
    async with app(size=(80, 24)) as user:
        await user.sees("Conversation  ^T Trace")
        assert "Tokens" not in user.text
        await user.press("ctrl+t")
        await user.sees("Tokens")


async def test_a_resumed_conversation_looks_as_it_did(app, server, calc):
    edit = call("edit_file", file_path="calc.py", old_string="-", new_string="+")
    server.will(step(edit, text="Fixing.", reasoning="Sign"), says("# Done\n\n```python\nx = 1\n```"))
    async with app(mode="edit") as user:
        await user.say("Fix add")
        for last in ("2 ◆ request", "output   40", "x = 1", "Enter send"):
            await user.sees(last)
        live = user.text

    async with app(choice=ConversationChoice(latest=True), mode="edit") as user:
        await until(lambda: user.text == live)


@pytest.mark.parametrize(("typed", "sent"), [("/nonsense", False), ("/usr/bin/env is missing", True)])
async def test_an_unknown_command_stays_in_the_composer_but_a_path_is_a_message(app, server, typed, sent):
    server.will(says("Heard."))
    async with app() as user:
        await user.say(typed)
        await user.sees("Heard." if sent else "There is no command /nonsense")
        assert user.main.composer.text == ("" if sent else typed)


async def test_the_question_about_a_fetch_shows_all_of_the_address(app, server):
    address = f"{server.url}/page?{'a' * 120}=the-end"
    server.will(calls("fetch_url", url=address), says("Fine."))
    async with app(size=(80, 24)) as user:
        await user.say("Fetch it")
        await user.sees("this one call")
        assert "the-end" in re.sub(r"[\s│]", "", user.text)
