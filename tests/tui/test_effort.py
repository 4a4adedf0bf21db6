from tests.support.assistant import until
from tests.support.script import says


async def test_a_typed_effort_is_sent_shown_and_kept_when_the_model_changes(app, server):
    server.will(says("One."), says("Two."))
    async with app(effort="low") as user:
        await user.say("/effort max")
        await user.sees("Now using scripted · high")
        await user.talk(("Hello", "One."))
        await user.say("/model other")
        await user.sees("other · high")
        await user.talk(("Again", "Two."))

    assert [request.body["reasoning_effort"] for request in server.requests] == ["high", "high"]


async def test_the_list_offers_what_the_model_has_and_can_go_back_to_its_default(app, server):
    server.will(says("One."))
    async with app(model="gpt-oss-120b", effort="low") as user:
        await user.press("alt+z")
        await user.sees("For hard problems")
        assert "No thinking" not in user.text
        await user.press("up", "enter")
        await user.sees("Now using gpt-oss-120b.")
        await user.talk(("Hello", "One."))

    assert "reasoning_effort" not in server.requests[0].body


async def test_a_wrong_effort_and_a_model_without_any_are_explained(app):
    async with app() as user:
        await user.say("/effort huge")
        await user.sees("'huge' is not one of: default, off, low")
    async with app(model="gpt-4.1") as user:
        await user.say("/effort high")
        await user.sees("gpt-4.1 has no setting")


async def test_a_typed_effort_outlasts_a_fork_of_a_conversation_that_switched_models(app, server):
    server.will(says("One."), says("Two."), says("Three."))
    async with app() as user:
        await user.say("/model other")
        await user.sees("Now using other")
        await user.talk(("First", "One."))
        await user.say("/effort high")
        await user.sees("other · high")
        await user.talk(("Second", "Two."))
        await user.say("/fork")
        await user.sees("before which message")
        await user.press("enter")
        await until(lambda: user.main.composer.text == "Second")
        await user.talk((", again", "Three."))

    assert server.requests[-1].body["reasoning_effort"] == "high"
