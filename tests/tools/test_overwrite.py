import pytest

from tests.support.actions import approve_after, deleting, editing, in_turn, moving, reading, together, writing
from tests.support.assistant import reject

TEXT = "a = 1\nb = 3\nc = 5\n"
CODE = "def first():\n    return 1\n\ndef second():\n    total = 2\n    return total\n"


@pytest.mark.parametrize(
    ("earlier", "why"),
    [
        ([], "have not read it"),
        ([editing("a.py", "a", "A"), editing("a.py", "A", "a")], "have not read it"),
        ([moving("a.py", "b.py"), moving("b.py", "a.py")], "have not read it"),
        ([reading("a.py", limit=2)], "have not read, from 3"),
        ([reading("a.py", limit=1), reading("a.py", offset=3)], "have not read, from 2"),
    ],
)
async def test_a_file_that_was_not_read_in_full_is_not_overwritten(start, put, earlier, why):
    file = put("a.py", TEXT)

    result = await in_turn(start(), *earlier, writing("a.py"))

    assert why in result.output and file.read_text() == TEXT


@pytest.mark.parametrize(
    "earlier",
    [
        [reading("./a.py")],
        [reading("a.py", offset=3), reading("a.py", limit=2)],
        [reading("a.py"), editing("a.py")],
        [reading("a.py"), writing("a.py", "mine\n")],
        [reading("a.py"), moving("a.py", "b.py"), moving("b.py", "a.py")],
        [deleting("a.py"), writing("a.py", "mine\n")],
    ],
)
async def test_a_file_whose_text_the_model_knows_is_overwritten(start, put, earlier):
    file = put("a.py", TEXT)

    await in_turn(start(), *earlier, writing("a.py"))

    assert file.read_text() == "x = 2\n"


@pytest.mark.parametrize("between", [[], [editing("a.py")]])
async def test_a_file_that_changed_since_it_was_read_is_not_overwritten(start, put, between):
    file, assistant = put("a.py", TEXT), start()
    await in_turn(assistant, reading("a.py"))
    file.write_text(TEXT + "by the user\n")

    result = await in_turn(assistant, *between, writing("a.py"))

    assert "changed since you read it" in result.output and "by the user" in file.read_text()


async def test_a_read_in_the_same_step_does_not_count_as_the_model_has_not_seen_it(start, put):
    file = put("a.py", TEXT)

    await together(start(), reading("a.py"), writing("a.py"))

    assert file.read_text() == TEXT


@pytest.mark.parametrize(
    ("proposal", "touched"),
    [
        (editing("a.py"), "a.py"),
        (writing("a.py"), "a.py"),
        (deleting("a.py"), "a.py"),
        (writing("b.py"), "b.py"),
        (moving("a.py", "b.py"), "a.py"),
        (moving("a.py", "b.py"), "b.py"),
    ],
)
async def test_a_file_that_changed_while_the_diff_was_shown_is_left_alone(start, project, put, proposal, touched):
    put("a.py")

    result = await in_turn(start(approve_after(lambda: put(touched, "x = 7\n"))), reading("a.py"), proposal)

    assert "changed on disk" in result.output and (project / touched).read_text() == "x = 7\n"


async def test_a_read_only_file_is_not_changed(start, put):
    put("a.py").chmod(0o444)

    assert "read-only" in (await in_turn(start(), editing("a.py"))).output


@pytest.mark.parametrize(
    "placeholder",
    [
        "# ... rest of the code unchanged ...",
        "# rest unchanged",
        "// ...existing code...",
        "/* remaining methods stay the same */",
        "<!-- rest of the file -->",
        "... (other functions omitted)",
        "# ...",
        "def second(): ...  # rest unchanged",
        "# 其余代码保持不变",
        "# existing code unchanged\ndef third():\n    a = 3\n    b = 4\n    yield a + b",
    ],
)
@pytest.mark.parametrize("size", ["small", "large"])
async def test_code_is_not_swapped_for_a_placeholder_unasked(start, put, placeholder, size):
    file, assistant = put("a.py", CODE), start(reject(), mode="auto", model_profile={"size": size})
    shortened = f"def first():\n    return 9\n\n{placeholder}\n"

    for change in writing("a.py", shortened), editing("a.py", CODE, shortened):
        result = await in_turn(assistant, reading("a.py"), change)
        if size == "small":
            assert "stands in for code" in result.output and not assistant.questions
        else:
            assert "may stand in for code" in assistant.questions.pop().warning
    assert file.read_text() == CODE


@pytest.mark.parametrize("mode", ["ask", "edit", "auto"])
async def test_a_large_models_comment_that_only_sounds_like_a_placeholder_lands_once_approved(start, put, mode):
    file = put("a.py", CODE)
    comment = "# other fields are left unchanged\n    return 2"

    await in_turn(start(mode=mode), editing("a.py", "total = 2\n    return total", comment))

    assert comment in file.read_text()


@pytest.mark.parametrize(
    "new",
    [
        "# The rest of the file is unchanged since 2019.\n    total = 2",
        "# Other callers get the same result.\n    total = 3",
        "# Sort a copy, to leave the original list unchanged.\n    total = 3",
        "# The rest of the digits stay the same.\n    total = 3",
        "# 其他用户的余额保持不变\n    total = 3",
        "print('... rest unchanged')",
        "...rest,",
        "[...existing, item]",
        "...",
    ],
)
async def test_an_honest_comment_or_a_spread_is_written(start, put, new):
    file, rewritten = put("a.py", CODE), CODE.replace("total = 2", new)

    await in_turn(start(), reading("a.py"), writing("a.py", rewritten))

    assert file.read_text() == rewritten


async def test_the_mark_of_a_hidden_key_is_not_written_to_a_new_file(start, project):
    result = await start().use("write_file", file_path="copy.toml", content='key = "[redacted API key]"\n')

    assert "a key that you cannot see" in result.output and not (project / "copy.toml").exists()
