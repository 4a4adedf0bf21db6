"""Previewed commands, hosts and jobs on the screen."""

import os
import sys
from contextlib import closing

import pytest

from tests.support.actions import contents
from tests.support.assistant import until
from tests.support.script import calls, says
from tests.support.web import Site, free_port

pytestmark = pytest.mark.usefixtures("layered")


async def test_the_app_previews_by_default_and_one_hunk_can_be_kept(app, server, put, project):
    put("a.txt", "one\n")
    put("b.txt", "one\n")
    server.will(calls("execute_command", command="cat a.txt"))
    server.will(calls("execute_command", command="sed -i s/one/two/ *.txt; echo '[bold]formatted'"), says("Kept one."))
    async with app(size=(80, 24)) as user:
        await user.say("Format")
        await user.sees("Apply what the command changed  2 changes  +2 −2")
        await user.sees("  [bold]formatted")
        assert "$ sed -i" in user.text and "always" not in user.text
        assert contents(project) == {"a.txt": b"one\n", "b.txt": b"one\n"}

        await user.press("ctrl+o")
        await user.sees("2 of 2 will be applied")
        await user.press("n", "enter")
        await user.sees("Kept one.")

    assert contents(project) == {"a.txt": b"one\n", "b.txt": b"two\n"}


async def test_bulk_output_is_one_line_and_one_key_allows_it(app, server, project):
    server.will(
        calls("execute_command", command="mkdir node_modules; touch node_modules/{1..1200}"), says("Installed.")
    )
    async with app() as user:
        await user.say("Install")
        await user.sees("node_modules/  1,200 files added")
        await user.press("alt+y")
        await user.sees("Installed.")

        assert user.app.runtime.policy.permissions.saved == ["write:node_modules/"]
    assert len(os.listdir(project / "node_modules")) == 1200


async def test_a_connection_waits_for_one_key_and_is_a_row_of_the_trace(app, server):
    with closing(Site()) as site:
        server.will(calls("execute_command", command=f"curl -s --noproxy '' localhost:{site.port}"), says("Fetched."))
        async with app() as user:
            await user.say("Fetch")
            await user.sees(f"Connect to localhost:{site.port}")
            assert not site.heads

            await user.press("alt+y")
            await user.sees("Fetched.")
            await user.sees(f"⇄ localhost:{site.port}")
            assert user.app.runtime.policy.permissions.saved == [f"port:{site.port}"]


async def test_a_job_is_listed_with_its_address_and_a_key_stops_it(app, server):
    port = free_port()
    command = f"{os.path.realpath(sys.executable)} -m http.server -b 127.0.0.1 {port}"
    server.will(calls("execute_command", command=command, background=True), says("Serving."))
    async with app(size=(80, 24)) as user:
        await user.say("Serve")
        await user.sees("Start a job in the sandbox")
        await user.press("ctrl+y")
        await user.sees(f"http://localhost:{port}")
        await user.finishes()

        await user.press("f10")
        await user.sees("Enter stops one.")
        await user.press("enter")
        await user.sees("Stopped job 1")
        await until(lambda: "F10 stop" not in user.text)
