"""What the tools do differently for the embedded model, and the errors that steer any model."""

import pytest

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.tools.edit import edit_file
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.read import read_file
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import Workspace
from tests.support.actions import in_turn, reading, writing

TEXT = "def a():\n    return 0.9\n\n\nb = 0.9\n"


@pytest.fixture
def workspace(project):
    (project / "a.py").write_text(TEXT)
    return Workspace(Boundary(project))


async def test_the_embedded_model_reads_no_numbers_and_cannot_send_an_addition_as_the_file(embedded, put):
    file, assistant = put("a.py", TEXT), embedded()
    assert (await in_turn(assistant, reading("a.py"))).output == TEXT.rstrip()

    addition = "def c():\n    return 'a function that is longer than the rest'"
    assert "would delete most of the file" in (await in_turn(assistant, writing("a.py", addition))).output

    await in_turn(assistant, writing("a.py", f"{TEXT}c = 1"))
    assert file.read_text() == f"{TEXT}c = 1\n"


def test_an_ambiguous_match_quotes_its_lines(workspace):
    with pytest.raises(ToolError, match=r"line that you mean:\nreturn 0.9\nb = 0.9$"):
        edit_file.function(workspace, "a.py", "0.9", "0.8")


def test_an_invented_path_is_answered_with_the_real_ones_while_they_are_few(workspace, project):
    with pytest.raises(ToolError, match=r"files are: a\.py\."):
        read_file.function(workspace, ToolLimits(), "settings.toml")
    for number in range(12):
        (project / f"{number}.py").touch()
    with pytest.raises(ToolError, match=r"exist\. search finds"):
        read_file.function(workspace, ToolLimits(), "settings.toml")
