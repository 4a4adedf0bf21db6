import pytest

from tests.support.assistant import until
from tests.support.script import says
from tests.tools.mcp.library_server import library
from tests.tools.mcp.oauth_server import browse
from tests.tools.mcp.test_oauth import guarded, opened_pages, state_of, tracker  # noqa: F401


async def open_page_of_first_server(user, keys):
    await user.say("/mcp")
    await user.sees("MCP servers")
    await user.press("enter")
    await user.sees(keys)


@pytest.mark.parametrize("is_here", [True, False], ids=["browser", "pasted"])
async def test_the_user_logs_in_and_out_from_mcp(app, tracker, opened_pages, is_here):  # noqa: F811
    async with app(mcp_servers={"tracker": {"url": tracker.url}}) as user:
        servers = user.app.runtime.extensions.servers
        await user.sees("It needs a login.")
        await open_page_of_first_server(user, "Enter log in")
        assert not opened_pages.exists()
        await user.press("enter")
        await user.sees("/authorize?")
        await until(opened_pages.exists)

        address = await browse(opened_pages.read_text().strip(), is_here=is_here)
        if not is_here:
            await user.press("x", "enter")
            await user.sees("That is not the address")
            user.app.screen.focused.value = address
            await user.press("enter")
        await user.sees("tracker: ready · 1 tool")
        assert user.app.screen is user.main

        await open_page_of_first_server(user, "o log out")
        await user.press("o")
        await user.sees("Logged out of tracker.")
        assert state_of(servers) == "needs login"


async def test_esc_gives_up_a_login(app, tracker, opened_pages):  # noqa: F811
    async with app(mcp_servers={"tracker": {"url": tracker.url}}) as user:
        await user.sees("It needs a login.")
        await open_page_of_first_server(user, "Enter log in")
        await user.press("enter")
        await user.sees("/authorize?")

        await user.press("escape")

        await user.sees("tracker: needs login")


async def test_a_prompt_and_a_resource_are_completed_and_reach_the_model(app, server):
    server.will(says("Reviewed."))
    async with app(mcp_servers={"lib": library()}) as user:
        await until(lambda: user.app.runtime.extensions.servers.resources["lib"])

        await user.press(*"/mcp__lib__r")
        await user.sees("<number> [focus]")
        await user.press("tab", *"12 by @lib:gui")
        await user.sees("The guide")
        await user.press("tab", *" @lib:docs://nothing", "enter")

        await user.sees("Reviewed.")
        assert "@ lib:docs://guide  1 line" in user.text and "@ lib:docs://nothing  It answered: Not found" in user.text
        sent = server.requests[-1].raw.decode()
        assert "Do the review with" in sent and "Use four spaces." in sent
