from jchatmind_tui.config.keys import save_key
from jchatmind_tui.config.settings import save_user_settings
from tests.support.assistant import until
from tests.support.script import fails, says
from tests.support.server import ScriptedServer


async def test_model_lists_the_servers_models_and_switches_in_mid_conversation(app, server):
    server.pages["/v1/models"] = {"data": [{"id": f"model-{n}", "context_length": 9000 + n * 1000} for n in range(12)]}
    server.will(says("First."), says("Second."))
    async with app() as user:
        await user.say("One")
        await user.sees("First.")
        await user.finishes()
        await user.say("/model")
        await user.sees("model-3")
        await user.press("1", "1", "enter")
        await user.sees("/ 20k")
        await user.say("Two")
        await user.sees("Second.")

    assert server.requests[-1].body["model"] == "model-11" and len(server.requests[-1].messages) == 4


async def test_typing_filters_even_a_short_list_of_models(app, server):
    server.pages["/v1/models"] = {"data": [{"id": "alpha"}, {"id": "beta"}]}
    async with app() as user:
        await user.say("/model")
        await user.sees("alpha")
        await user.press("b", "enter")

        await user.sees("Now using beta")


async def test_model_switches_to_a_profile_and_leaves_the_first_key_behind(app, server):
    with ScriptedServer() as other:
        save_user_settings({"profiles": {"work": {"base_url": other.url, "model": "theirs"}}})
        other.will(says("From work."))
        async with app(api_key="sk-for-the-first-server") as user:
            await user.say("/model work")
            await user.sees("Now using theirs")
            await user.say("Hi")
            await user.sees("From work.")
        other.shutdown()

    assert "authorization" not in other.requests[0].headers


async def test_a_retry_counts_down_until_esc_and_never_doubles_text(app, server):
    server.will(says("Once upon", cut=True), says("Once upon a time."), fails(429, "Slow down", {"Retry-After": "90"}))
    async with app() as user:
        await user.say("A story")
        await user.sees("a time.")
        assert user.text.count("Once upon") == 1 and "/retry" not in user.text
        await user.sees("↻ Retry 1 of 5")

        await user.say("Another")
        await user.sees("Retrying in 8")
        await user.press("escape")
        await user.sees("Interrupted")
        await until(lambda: "Retrying in" not in user.text)


async def test_compact_shows_the_summary(app, server):
    server.will(says("Long answer."), says("We spoke of **cats**."))
    async with app() as user:
        await user.say("Cats?")
        await user.sees("Long answer.")
        await user.finishes()
        await user.say("/compact pets")
        await user.sees("We spoke of cats.")
        await user.sees("◆ summary")


async def test_a_message_that_cannot_fit_stays_in_the_composer(app, server):
    async with app(context_window=2000) as user:
        await user.say("lengthy " * 3000)
        await user.sees("That message was not sent")
        await user.finishes()

        assert user.main.composer.whole_text == ("lengthy " * 3000).strip() and not server.requests


async def test_model_replaces_a_saved_key_that_is_refused_and_lists_no_embedding_model(app, server):
    listing = {"data": [{"id": "alpha"}, {"id": "text-embedding-3"}]}
    server.pages["/v1/models"] = lambda sent: listing if "sk-new" in sent["Authorization"] else fails(401, "Bad key")
    save_key(server.url, "sk-expired")
    server.will(says("Hello."))
    async with app() as user:
        await user.say("/model")
        await user.sees("The saved key was refused")
        await user.press(*"sk-new", "enter")
        await user.sees("alpha")
        assert "embedding" not in user.text
        await user.press("enter")
        await user.sees("Now using alpha")
        await user.talk(("Hi", "Hello."))

    assert server.requests[0].headers["authorization"] == "Bearer sk-new"
