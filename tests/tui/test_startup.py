import stat

from jchatmind_tui.config.settings import user_config
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.assistant import until
from tests.support.screen import running
from tests.support.script import fails, says


async def test_the_first_screen_takes_a_server_and_remembers_it(server, project):
    server.will(fails(401, "Wrong key"), says("One, two"), says("Hello there."), says("Hello again."))
    async with running(project, {}) as user:
        await user.sees("Which model")
        await user.press("enter")
        await user.sees("Base URL")
        await user.press("enter", "enter", "enter")
        await user.sees("no web address")
        for value in (server.url + "/", "scripted", "sk-mistyped"):
            await user.say(value)
        await user.sees("Wrong key")
        assert not user_config().exists()
        await user.press("enter", "enter")
        await user.say("sk-first-run-secret")
        await until(lambda: user.app.session.runtime)
        await user.say("Hi")
        await user.sees("Hello there.")
    async with running(project, {}) as user:
        await user.say("Hi")
        await user.sees("Hello again.")

    assert server.requests[-1].headers["authorization"] == "Bearer sk-first-run-secret"
    assert "secret" not in user_config().read_text()
    assert stat.S_IMODE(user_config().with_name("credentials.toml").stat().st_mode) == 0o600


async def test_a_projects_settings_count_only_once_trusted(server, project):
    (project / ".env").write_text(f"JCHAT_API_BASE={server.url}\nJCHAT_MODEL=scripted\n")
    server.will(says("Trusted."))
    async with running(project, {}) as user:
        await user.sees(server.url)
        await user.press("enter")
        await user.sees("Which model")
    async with running(project, {}) as user:
        await user.sees("Trust this folder")
        await user.press("down", "enter")
        await user.sees("scripted")
    async with running(project, {}) as user:
        await user.say("Hi")
        await user.sees("Trusted.")


async def test_resume_without_an_id_offers_the_folders_conversations(start, server, project):
    server.will(says("About cats."), says("About dogs."))
    for question in ("Cats?", "Dogs?"):
        assistant = start()
        await assistant.turn(question)
        assistant.log.close()

    async with running(
        project, {"model": "scripted", "base_url": server.url}, choice=ConversationChoice(id="")
    ) as user:
        await user.sees("Cats?")
        await user.press("down", "enter")
        await user.sees("About cats.")
