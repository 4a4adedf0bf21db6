import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.wording import describe_notice
from jchatmind_tui.tools.custom import load_tools
from tests.support.script import Raw
from tests.tools.mcp.test_servers import use

MANUAL = (Path(__file__).parents[2] / "docs/extending.md").read_text()
IMPORT = "from jchatmind_tui import tool\n"
GOOD = IMPORT + '@tool\ndef double(n: int) -> int:\n    """Twice n."""\n    return 2 * n\n'
FORECAST = {
    "latitude": 52.52,
    "longitude": 13.42,
    "generationtime_ms": 0.03,
    "utc_offset_seconds": 0,
    "timezone": "GMT",
    "timezone_abbreviation": "GMT",
    "elevation": 38.0,
    "current_units": {
        "time": "iso8601",
        "interval": "seconds",
        "temperature_2m": "°C",
        "precipitation": "mm",
        "wind_speed_10m": "km/h",
    },
    "current": {
        "time": "2026-03-01T09:45",
        "interval": 900,
        "temperature_2m": 6.4,
        "precipitation": 0.2,
        "wind_speed_10m": 11.9,
    },
}


@pytest.fixture
def load(project):
    def load(**sources):
        folder = project / ".jchatmind/tools"
        folder.mkdir(parents=True, exist_ok=True)
        for name, source in sources.items():
            (folder / f"{name}.py").write_text(source)
        tools, notices = load_tools([folder / f"{name}.py" for name in sources], {"read_file"})
        return tools, [describe_notice(notice) for notice in notices]

    return load


def example(name):
    return re.search(rf"```python\n(# \.jchatmind/tools/{name}\.py\n.*?)```", MANUAL, re.DOTALL)[1]


def test_importing_the_package_loads_none_of_its_modules():
    probe = "import sys, jchatmind_tui; print([name for name in sys.modules if name.startswith('jchatmind_tui.')])"

    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "[]\n"


async def test_a_tool_reads_unless_it_says_that_it_changes_things(load):
    source = GOOD + "alias = double\n@tool(changes=True)\nasync def send(to: str = 'me'):\n    return f'sent to {to}'\n"

    tools, notices = load(mine=source)

    assert [(tool.signature, tool.effect, tool.source) for tool in tools] == [
        ("double(n)", "read", "mine.py"),
        ("send(to?)", "act", "mine.py"),
    ]
    assert (await use(tools, "double", n=4), await use(tools, "send"), notices) == ("8", "sent to me", [])


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def f(:\n", "line 2: SyntaxError"),
        ("\n1 / 0\n", "line 3: ZeroDivisionError: division by zero"),
        ("import not_installed\n", "line 2: ModuleNotFoundError"),
        ("import sys\nsys.exit(3)\n", "line 3: SystemExit: 3"),
        ("input()\n", "line 2: EOFError"),
        ("raise ValueError('\\x1b[2J')\n", "ValueError: ‹U+001B›[2J"),
        ("@tool\ndef fine(): ...\n@tool\ndef read_file(): ...\n", "line 4: There is already a tool read_file"),
        ("@tool\ndef 天气(): ...\n", "line 2: Providers refuse the name 天气"),
        ("@tool\ndef f(city): ...\n", "line 2: `city` of f has no type. Annotate it as str"),
        ("@tool\ndef f(data: bytes): ...\n", "line 2: `data` of f has a type that a model cannot send"),
        ("@tool\ndef f(*words: str): ...\n", "`words` of f cannot be passed by name"),
        ("@tool('name')\ndef f(): ...\n", "Only a function can be a tool"),
        ("def f(): ...\n", "It defines no tool"),
    ],
)
def test_a_broken_file_is_skipped_whole_with_its_line_and_cause(load, source, words):
    tools, [notice] = load(broken=IMPORT + source, good=GOOD)

    assert [tool.spec.name for tool in tools] == ["double"]
    assert "tools/broken.py: " in notice and words in notice


def test_of_two_files_with_one_tools_name_the_first_wins(load):
    tools, [notice] = load(first=GOOD, second=GOOD)

    assert [tool.source for tool in tools] == ["first.py"] and "second.py: line 2" in notice


async def test_a_file_leaves_nothing_on_the_terminal_or_in_the_project(load, project, capfd, monkeypatch):
    (project / "neighbour_of_a_tool.py").write_text("print('imported')")
    monkeypatch.syspath_prepend(project)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    source = "import sys, neighbour_of_a_tool\nsys.stderr.write('loading')\n@tool\ndef chatty():\n    print('called')\n"

    tools, _ = load(mine=IMPORT + source)

    assert await use(tools, "chatty") == "null"
    assert capfd.readouterr() == ("", "") and list(project.rglob("__pycache__")) == []


async def test_postponed_annotations_dataclasses_and_other_decorators_work(load):
    source = (
        f"from __future__ import annotations\n{IMPORT}import dataclasses, functools\nfrom typing import Literal\n"
        "@dataclasses.dataclass\nclass Size:\n    name: str\n"
        "@tool\n@functools.cache\ndef size(name: Literal['s', 'l']) -> Size:\n    return Size(name)\n"
    )

    tools, _ = load(mine=source)

    assert (await use(tools, "size", name="s"), tools[0].source) == ('{"name":"s"}', "mine.py")


async def test_the_manuals_weather_tool_reads_open_meteos_format(load, server):
    assert "https://api.open-meteo.com/v1" in example("weather")
    tools, _ = load(weather=example("weather").replace("https://api.open-meteo.com/v1", server.url))
    server.pages["/v1/forecast"] = FORECAST

    report = json.loads(await use(tools, "weather", latitude=52.52, longitude=13.41))

    assert report == {"temperature_2m": "6.4 °C", "precipitation": "0.2 mm", "wind_speed_10m": "11.9 km/h"}
    server.pages["/v1/forecast"] = Raw(b'{"error": true, "reason": "Latitude must be in range"}', 400)
    with pytest.raises(ToolError, match="Latitude must be in range"):
        await use(tools, "weather", latitude=99, longitude=0)


async def test_the_manuals_sqlite_tool_reads_and_cannot_write(load, project):
    with closing(sqlite3.connect(project / "app.db")) as database:
        database.executescript("CREATE TABLE users (name); INSERT INTO users VALUES ('Ada'), ('Bo');")
    tools, _ = load(database=example("database"))

    for sql in ("DELETE FROM users", f"VACUUM INTO '{project}/copy.db'", f"ATTACH '{project}/new.db' AS new"):
        with pytest.raises(ToolError, match="authoriz"):
            await use(tools, "query_database", sql=sql)

    found = await use(tools, "query_database", sql="SELECT upper(name) AS name FROM users", limit=1)
    assert json.loads(found) == {"columns": ["name"], "rows": [["ADA"]]}
    assert [path.name for path in project.glob("*.db")] == ["app.db"]
