"""What holds when a conversation is continued."""

import pytest

from jchatmind_tui.config.settings import save_user_settings
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.actions import reading
from tests.support.assistant import until
from tests.support.screen import running
from tests.support.script import says, step

LATEST = ConversationChoice(latest=True)


async def model_that_answers(server, project, *commands, choice=None, **flags):
    server.will(says(f"Answer {len(server.requests)}."))
    async with running(project, flags, choice=choice) as user:
        await until(lambda: user.app.session.runtime)
        for command in commands:
            before = user.app.runtime, user.app.runtime.model_name
            await user.say(command)
            await until(lambda before=before: (user.app.runtime, user.app.runtime.model_name) != before)
        await user.talk(("Hi", f"Answer {len(server.requests)}."))
    return server.requests[-1].body["model"]


@pytest.mark.parametrize("commands", [["/model other"], ["/model other", "/new"]])
async def test_the_chosen_model_holds_for_its_conversation_alone(server, project, commands):
    save_user_settings({"model": "usual", "base_url": server.url})

    assert await model_that_answers(server, project, *commands) == "other"
    assert await model_that_answers(server, project, choice=LATEST) == "other"
    assert await model_that_answers(server, project) == "usual"


async def test_a_flag_or_a_new_setting_wins_over_the_chosen_model(server, project):
    save_user_settings({"model": "usual", "base_url": server.url})
    await model_that_answers(server, project, "/model other")

    assert await model_that_answers(server, project, choice=LATEST, model="usual") == "usual"
    save_user_settings({"model": "newer"})
    assert await model_that_answers(server, project, choice=LATEST) == "newer"


async def test_after_compacting_the_token_pane_counts_no_results_also_after_a_restart(app, server, put):
    put("a.txt", "word " * 4000)
    server.will(step(reading("a.txt")), says("Read."), says("A summary."))
    async with app() as user:
        await user.talk(("Read it", "Read."), ("/compact", "A summary."))
        parts = user.main.tokens.meter._parts()
    async with app(choice=LATEST) as user:
        await user.sees("results 0")

        assert user.main.tokens.meter._parts() == parts
        assert parts[1] > 500 > parts[0] > 100
