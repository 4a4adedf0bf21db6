import os

import pytest

from jchatmind_tui.config.folders import config_folder
from jchatmind_tui.tools.search import MAX_FILES
from jchatmind_tui.workspace.files import MAX_FILE_BYTES

pytestmark = pytest.mark.usefixtures("either_engine")
KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "swordfish" * 5 + "\n"


async def found(assistant, pattern, **arguments):
    return (await assistant.use("search", pattern=pattern, **arguments)).output.splitlines()


async def test_case_counts_unless_it_is_ignored(start, put):
    put("a.txt", "Total(\nTOTAL(\nПривет\n")
    assistant = start()

    assert await found(assistant, "Total") == ["a.txt:1: Total("]
    assert await found(assistant, "привет", ignore_case=True) == ["a.txt:3: Привет"]
    assert (await found(assistant, "total(", ignore_case=True))[:2] == ["a.txt:1: Total(", "a.txt:2: TOTAL("]


async def test_context_shows_each_line_once_and_marks_the_gaps(start, put):
    put("a.txt", "hit\r\nb\r\nhit\r\nhit\r\ne\r\nf\r\ng\r\nhit\r\n"), put("b.txt", "a\nhit\nc\nd")

    assert await found(start(), "hit", context=1) == [
        *("a.txt:1: hit", "a.txt-2- b", "a.txt:3: hit", "a.txt:4: hit", "a.txt-5- e", "--"),
        *("a.txt-7- g", "a.txt:8: hit", "--"),
        *("b.txt-1- a", "b.txt:2: hit", "b.txt-3- c"),
    ]


async def test_a_huge_file_has_context_too(start, put):
    count = MAX_FILE_BYTES // 1000 + 1
    file = put("huge.log", (b"x" * 999 + b"\n") * count + b"needle\nend\n")

    lines = await found(start(), "needle", context=1)

    file.unlink()
    assert lines == [f"huge.log-{count}- {'x' * 300}…", f"huge.log:{count + 1}: needle", f"huge.log-{count + 2}- end"]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("files", ["a.txt", "src/b.txt"]),
        ("files_with_matches", ["a.txt", "src/b.txt"]),
        ("count", ["a.txt:150", "src/b.txt:1"]),
    ],
)
async def test_files_and_counts_cover_more_matches_than_lines_can_show(start, put, output, expected):
    put("a.txt", "hit hit\n" * 150), put("c.txt", "miss\n"), put("src/b.txt", "a\nhit\n")

    assert await found(start(), "hit", output=output, context=2) == expected


async def test_too_many_files_are_cut_with_advice(start, put):
    for number in range(MAX_FILES + 1):
        put(f"{number:03}.txt", "hit\n")

    *names, note = await found(start(), "hit", output="files")

    assert names == [f"{number:03}.txt" for number in range(MAX_FILES)] and "Narrow" in note


@pytest.mark.parametrize("arguments", [{"context": -1}, {"context": 10**9}, {"output": "json"}])
async def test_a_bad_option_is_refused_by_its_name(start, arguments):
    result = await start().use("search", pattern="x", **arguments)

    assert result.outcome == "failed" and f"`{next(iter(arguments))}`" in result.output


@pytest.mark.parametrize("arguments", [{"context": 2}, {"output": "files"}, {"output": "count", "glob": "*"}], ids=str)
async def test_no_result_depends_on_what_a_protected_file_holds(start, project, put, arguments):
    put(".env", "swordfish\n"), put("keys/deploy", KEY), put("private/a.txt", "swordfish\n")
    put("plain/denied.txt", "swordfish\n"), put("plain/open.txt", "nothing\n")
    (project / "link.txt").symlink_to("private/a.txt")
    config_folder().mkdir(parents=True)
    (config_folder() / "credentials.toml").write_text('"https://a.example" = "swordfish"\n')
    os.link(config_folder() / "credentials.toml", project / "notes.txt")
    assistant = start(deny=("read:private", "read:denied.txt"))

    right_guess = await found(assistant, "swordfish", **arguments)

    assert right_guess == await found(assistant, "tunafish", **arguments)
    assert right_guess[0] == "No matches." and "secrets: .env, keys/deploy." in right_guess[1]


async def test_a_glob_does_not_reach_a_denied_file_in_an_ignored_folder(start, put):
    put(".gitignore", "build/\n"), put("build/a.txt", "swordfish\n")
    assistant = start(deny=("read:build/a.txt",))

    assert (await found(assistant, "swordfish", glob="build/a.txt"))[0] == "No matches."
    assert (await assistant.use("list_dir", pattern="build/a.txt")).output.startswith("Nothing matches")


@pytest.mark.parametrize("text", ["--version", "-e x", "$(id) `id`"])
async def test_patterns_and_names_are_never_options(start, put, text):
    put(text, f"{text}\n"), put(".env")

    assert (await found(start(), text))[0] == f"{text}:1: {text}"


async def test_a_word_is_found_across_the_pieces_in_which_a_file_is_read(start, put):
    put("a.txt", "\n" * ((1 << 16) - 3) + "needle\n")

    assert await found(start(), "needle", output="count") == ["a.txt:1"]


@pytest.mark.parametrize("lines_before", [0, 50_000])
async def test_a_large_file_with_a_nul_is_named_as_binary(start, put, lines_before):
    put("data", b"text\n" * lines_before + b"\0" + b"text\n" * 10_000)

    assert "binary: data" in (await found(start(), "absent"))[1]
