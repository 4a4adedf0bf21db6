import re
from importlib import import_module
from pathlib import Path

import pytest

from jchatmind_tui.config.settings import Settings
from jchatmind_tui.tools.builtin import BUILT_IN
from jchatmind_tui.tui.actions import ACTIONS, Keymap

DOCS = Path(__file__).parents[1] / "docs"


def test_the_key_table_is_the_table_of_actions():
    rows = [f"| {Keymap({}).label(action.name)} | `/{action.name}` | {action.help} |" for action in ACTIONS]

    assert "\n".join(rows) in (DOCS / "usage.md").read_text()


def test_every_setting_and_tool_is_documented():
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in (DOCS / "settings.md").read_text()] == []
    assert [tool.signature for tool in BUILT_IN if tool.signature not in (DOCS / "tools.md").read_text()] == []


def test_every_link_leads_to_a_page_and_a_heading():
    def anchors(page):
        return [
            re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in re.findall(r"#+ (.*)", page.read_text())
        ]

    for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {name}#{anchor}"


@pytest.mark.parametrize(
    ("row", "module", "name"),
    [
        ("Piped input", "cli.piped", "MAX_PIPED_BYTES"),
        ("Piped input", "server.guard", "MAX_BYTES"),
        ("A settings", "config.files", "MAX_BYTES"),
        ("Memory", "knowledge.memory", "MAX_TOKENS"),
        ("A file to replay", "store.transcript", "MAX_BYTES"),
        ("One event", "llm.sse", "MAX_EVENT_BYTES"),
        ("A stream", "llm.body", "MAX_STREAM_BYTES"),
        ("A reply", "llm.reply", "MAX_CHARACTERS"),
        ("A reply", "llm.reply", "MAX_CALLS"),
        ("`read_file`", "tools.read", "MAX_LINES"),
        ("A file that is changed", "workspace.files", "MAX_FILE_BYTES"),
        ("`list_dir`", "tools.listing", "MAX_ENTRIES"),
        ("`search`", "tools.search", "MAX_MATCHES"),
        ("`retrieve`", "knowledge.retrieval.files", "MAX_FILES"),
        ("A file that a command", "changes.snapshot", "MAX_FILE_BYTES"),
        ("Jobs", "agent.calls.commands.jobs", "MAX_RUNNING"),
        ("The files of one proposal", "diagnostics.pool", "MAX_BYTES"),
        ("A project", "changes.scan", "MAX_FILES"),
        ("Earlier contents", "store.contents", "MAX_BYTES"),
    ],
)
def test_a_stated_limit_is_that_of_the_code(row, module, name):
    limit = getattr(import_module(f"jchatmind_tui.{module}"), name)
    [stated] = [line for line in (DOCS / "limits.md").read_text().splitlines() if line.startswith(f"| {row}")]

    assert (f" {limit >> 20} MB" if name.endswith("BYTES") else f" {limit:,} ") in stated


def test_every_source_file_that_the_architecture_names_exists():
    files = [str(path) for folder in ("jchatmind_tui", "tests") for path in (DOCS.parent / folder).rglob("*")]
    named = re.findall(r"`([\w/]+\.py)`", (DOCS / "architecture.md").read_text())

    assert named and [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
