import pytest

from jchatmind_tui.core.wording import describe_notice
from jchatmind_tui.tools.mcp import Servers
from tests.tools.mcp.library_server import library


@pytest.fixture
def told():
    return []


@pytest.fixture
async def connect(project, told):
    made = []

    async def connect(wait=60, ca_bundle="", **configs):
        made.append(Servers(configs, project, lambda notice: told.append(describe_notice(notice)), ca_bundle))
        made[-1].start()
        await made[-1].settled(wait)
        return made[-1]

    yield connect
    for servers in made:
        await servers.aclose()


@pytest.fixture
def with_library(start):
    """Starts an `Assistant` whose server `lib` is ready, and has this many tools."""

    async def with_library(count, *arguments, **settings):
        assistant = start(*arguments, mcp_servers={"lib": library(count)}, attaches_files=True, **settings)
        await assistant.runtime.extensions.servers.restart("lib")
        return assistant

    return with_library
