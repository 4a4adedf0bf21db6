import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.shell_arguments import Argument, command_with
from jchatmind_tui.core.shell_syntax import plain_commands

PIECES = [*"'\"\\`\n\t ;&|<>#*~!{}=a中", "$(touch ran)", "`touch ran`", "$HOME", "; touch ran", "\ntouch ran\n"]


def filled(template, value, words=None):
    first, *rest = template.split("VALUE")
    argument = Argument(value, words or (value,))
    return command_with([first, *(part for text in rest for part in (argument, text))])


@pytest.mark.parametrize(
    "template",
    [
        "printf %s VALUE",
        'printf %s "VALUE"',
        "printf %s 'VALUE'",
        "true '中文'; printf %s \"$(printf %s. 'VALUE')\" | head -c -1",
        'x=VALUE; printf %s "$x" # VALUE',
        'if [ -n "VALUE" ]; then printf %s "$nothing"VALUE; fi',
    ],
)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
@example("a touch ran")
def test_a_value_reaches_the_program_as_it_is_however_its_place_is_quoted(project, template, value):
    result = subprocess.run(["bash", "-c", filled(template, value)], cwd=project, capture_output=True, check=True)

    assert result.stdout.decode() == value and not any(project.iterdir())


@pytest.mark.parametrize(
    "template",
    [
        'eval "echo VALUE"',
        "sudo bash -c 'echo VALUE'",
        'echo "VALUE" | sh',
        "echo $((VALUE + 1))",
        'n="VALUE"; [[ $n -gt 1 ]]',
        "cat <<EOF\nVALUE\nEOF",
        "cat <<'EOF'\nVALUE\nEOF",
        "echo $'a VALUE'",
    ],
)
def test_where_the_shell_would_read_a_value_again_only_a_plain_word_is_taken(template):
    assert filled(template, "12") == template.replace("VALUE", "12")
    with pytest.raises(ToolError, match="nothing was run"):
        filled(template, "a[$(touch ran)]")


def test_a_value_cannot_end_a_here_document():
    with pytest.raises(ToolError):
        filled("cat <<'END'\nVALUE\ntouch ran\nEND", "END")


def test_rules_can_read_the_words_of_a_plain_command():
    command = filled("bash run.sh VALUE", "push 'a b'", ("push", "a b"))

    assert plain_commands(command) == [("bash", "run.sh", "push", "a b")]
