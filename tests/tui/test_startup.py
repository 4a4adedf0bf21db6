import stat

import pytest
from msgspec.structs import replace

from jchatmind_tui.config.presets import presets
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
        await user.paste("sk-first-run-secret")
        assert "secret" not in user.text
        await user.press("enter")
        await until(lambda: user.app.session.runtime)
        await user.say("Hi")
        await user.sees("Hello there.")
    async with running(project, {}) as user:
        await user.say("Hi")
        await user.sees("Hello again.")

    assert server.requests[-1].headers["authorization"] == "Bearer sk-first-run-secret"
    assert "secret" not in user_config().read_text()
    assert stat.S_IMODE(user_config().with_name("credentials.toml").stat().st_mode) == 0o600


async def fill_in_a_server(user, *values):
    await user.sees("Which model")
    await user.press("enter")
    await user.sees("Base URL")
    for value in values:
        await user.say(value)


@pytest.mark.parametrize(
    ("reply", "key", "complaint", "at_fault"),
    [
        (fails(401, "Wrong key"), "sk-key", "Wrong key", "key"),
        (fails(402, "No credit"), "sk-key", "No credit", "key"),
        (fails(404, "That model does not exist"), "sk-key", "That model", "model"),
        (fails(404, "No such page"), "sk-key", "No such page", "url"),
        (says("Unused"), "“sk-key”", "holds a character", "key"),
    ],
)
async def test_the_focus_goes_to_the_field_that_is_at_fault(server, project, reply, key, complaint, at_fault):
    server.will(reply)
    values = {"url": server.url, "model": "scripted", "key": key}
    async with running(project, {}) as user:
        await fill_in_a_server(user, *values.values())
        await user.sees(complaint)

        await until(lambda: user.app.focused.selected_text == values[at_fault])


async def test_with_a_blank_model_the_user_chooses_one(server, project):
    server.pages["/v1/models"] = {"data": [{"id": "alpha"}, {"id": "beta"}]}
    server.will(says("One, two"))
    async with running(project, {}) as user:
        await fill_in_a_server(user, server.url, "", "")
        await user.sees("beta")
        await user.press("escape")
        await user.sees("Type the name of a model")
        assert not user_config().exists()
        await user.press("enter", "enter")
        await user.sees("beta")
        await user.press("b", "enter")
        await until(lambda: user.app.session.runtime)

    assert 'model = "beta"' in user_config().read_text()


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(
    ("typed", "model"),
    [("千问", "qwen3"), ("通义", "qwen3"), ("智谱", "glm-"), ("深度求索", "deepseek-"), ("月之暗面", "kimi-")],
)
async def test_a_provider_is_found_by_its_chinese_name(project, language, typed, model):
    async with running(project, {"language": language}) as user:
        await user.sees("gemini-")
        await user.paste(typed)

        await until(lambda: model in user.text and "gemini-" not in user.text)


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


async def test_the_first_screen_offers_a_server_that_is_running(server, project, monkeypatch):
    monkeypatch.setitem(presets(), "lmstudio", replace(presets()["lmstudio"], base_url=server.url))
    monkeypatch.setattr("jchatmind_tui.tui.model_picker.USUAL_SERVERS", ("lmstudio",))
    server.pages["/v1/models"] = {"data": [{"id": "scripted"}, {"id": "nomic-embed-text"}]}
    server.will(says("Hello there."))
    async with running(project, {}) as user:
        await user.sees("running here, with 1 model")
        await user.press("enter")
        await user.sees("scripted")
        await user.press("enter")
        await until(lambda: user.app.session.runtime)
        await user.say("Hi")
        await user.sees("Hello there.")

    assert 'provider = "lmstudio"' in user_config().read_text()


async def test_a_warning_stays_after_the_first_message_and_shows_on_resuming(app, server, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    server.will(says("Hello."))
    async with app(size=(200, 36)) as user:
        await user.talk(("Hi", "Hello."))
        assert "The project folder is" in user.text
        choice = ConversationChoice(id=user.app.runtime.log.id)
    async with app(size=(200, 36), choice=choice) as user:
        await user.sees("The project folder is")
        assert "Hello." in user.text


async def test_shift_tab_goes_back_a_field_in_the_first_form(project):
    async with running(project, {}) as user:
        await user.sees("Any server")
        await user.press("enter")
        await user.sees("Base URL")
        await user.press("tab", "shift+tab", *"here")

        assert user.app.screen.query("Input").first().value == "here"
