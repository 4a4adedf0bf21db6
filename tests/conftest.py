import os
import sys
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.shell.access import Grants
from jchatmind_tui.workspace.shell.bubblewrap import Bubblewrap
from jchatmind_tui.workspace.shell.launcher import Launcher, available_sandbox
from tests.support.assistant import Assistant
from tests.support.server import ScriptedServer

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=3000)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="Run the fault and property tests at their full length.")


def pytest_configure(config):
    settings.load_profile("long" if config.getoption("long") else "seeded")


def pytest_generate_tests(metafunc):
    if seeds := metafunc.definition.get_closest_marker("seeds"):
        metafunc.parametrize("seed", range(seeds.kwargs["long" if metafunc.config.getoption("long") else "quick"]))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A user with no settings, no keys and no proxy."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("JCHAT_", "LLM_", "CLAUDE_")) or name.upper().endswith(
            ("_API_KEY", "_AUTH_TOKEN", "_BASE_URL", "_PROXY", "NO_COLOR")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("HOME", str(folder))
    if sys.prefix != sys.base_prefix:
        # An activated environment would offer its ty and ruff as language servers in every test.
        entries = os.environ["PATH"].split(os.pathsep)
        monkeypatch.setenv("PATH", os.pathsep.join(entry for entry in entries if entry != f"{sys.prefix}/bin"))
    monkeypatch.setattr("jchatmind_tui.config.claude.MANAGED_FILES", ())
    monkeypatch.setattr("jchatmind_tui.tui.model_picker.USUAL_SERVERS", ())
    for kind in ("config", "data", "cache"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(folder / kind))
    return folder


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("jchatmind_tui.llm.retries.FIRST_WAIT", 0)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "proj"
    folder.mkdir()
    return folder


@pytest.fixture
def server():
    server = ScriptedServer()
    yield server
    server.shutdown()
    server.server_close()
    assert not server.rejections


@pytest.fixture
async def start(server, project):
    """Starts an `Assistant` in the project. It approves everything unless given another approver."""
    started = []

    def start(*arguments, **settings):
        started.append(Assistant(server, project, *arguments, **settings))
        return started[-1]

    yield start
    for assistant in started:
        await assistant.runtime.aclose()


@pytest.fixture
def put(project):
    """Creates a file in the project, byte for byte, with its folders."""

    def put(name, content="x = 1\n"):
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return put


@pytest.fixture
def sandboxed():
    """CI installs bubblewrap, so there its absence is a failure and not a reason to skip."""
    if not available_sandbox():
        assert not os.environ.get("CI"), "bubblewrap does not work here"
        pytest.skip("needs a working bubblewrap")


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr("jchatmind_tui.workspace.shell.launcher.SANDBOXES", ())


@pytest.fixture
def layered(sandboxed, project):
    """Like `sandboxed`, for a test that needs a layer too."""
    with closing(Launcher(Boundary(project), Grants())) as launcher:
        problem = launcher.support().layer_problem
    if problem:
        assert not os.environ.get("CI"), problem
        pytest.skip(f"needs a layer: {problem}")


@pytest.fixture
def no_layer(sandboxed, monkeypatch):
    monkeypatch.setattr(Bubblewrap, "_layer_problem", lambda *_: "overlayfs is not allowed")


@pytest.fixture(params=["layered", "no_layer"])
def any_sandbox(request):
    request.getfixturevalue(request.param)


@pytest.fixture(params=["layered", "no_layer", "no_sandbox"])
def either(request):
    request.getfixturevalue(request.param)


@pytest.fixture
def run(start):
    """Has the model run one command."""

    async def run(command, settings=None, **arguments):
        return await start(**settings or {}).use("execute_command", command=command, **arguments)

    return run


@pytest.fixture
def command(server):
    return [sys.executable, "-m", "jchatmind_tui", "--base-url", server.url, "-m", "scripted"]


@pytest.fixture
def calc(project):
    path = project / "calc.py"
    path.write_text("def add(a, b):\n    return a - b\n")
    return path
