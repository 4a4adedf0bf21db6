import os
import random
import sys
import unicodedata

import pytest
import regex

from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.search import needles, search
from jchatmind_tui.tools.search.prefilter import Prefilter
from jchatmind_tui.tools.search.required_text import required_texts
from jchatmind_tui.tools.search.searcher import Searcher
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import Workspace

WORDS = [
    *("total", "Total", "TOTAL(x)", "risk", "RIſ\N{KELVIN SIGN}", "a;b", "a\N{GREEK QUESTION MARK}b", "12345", "f[0]"),
    *("计算订单的总价", "這是一個測試", "日本語のテキスト", "한국어", "Привет", "café", "cafe\u0301", "凉", "\uf979"),
]
PATTERN_PIECES = [r"\w+", r"\s", r"\d{5}", ".*", "^", "$", r"\n", "|", r"\|", r"\b", "?", "(?i)", "[a-t]", " "]
ENCODINGS = ["utf-8"] * 4 + ["utf-8-sig", "utf-16", "gb18030", "gbk", "big5", "cp932", "cp949", "cp1251", "cp1252"]
NAMES = ["a.py", "b.txt", "c.log", "-d", "中 文.md", ".hidden", ".env", "e.py", "line\nbreak"]
ENDINGS = [b""] * 12 + [b"\0", b"\xff\x81", b"\n-----BEGIN PRIVATE KEY-----\nabc"]


def run(project, pattern, encoding="", **arguments):
    return search(Workspace(Boundary(project), encoding), ToolLimits(), pattern, **arguments).text


def random_file(dice):
    lines = [" ".join(dice.sample(WORDS, dice.randint(1, 2))) for _ in range(dice.randint(0, 4))]
    text = dice.choice(["\n", "\n", "\r\n", "\r"]).join(lines)
    return text.encode(dice.choice(ENCODINGS), "ignore") + dice.choice(ENDINGS)


def random_call(dice):
    pieces = [dice.choice(dice.choice([WORDS, PATTERN_PIECES])) for _ in range(dice.randint(0, 2))]
    pieces.insert(dice.randint(0, len(pieces)), dice.choice(WORDS))
    return {
        "pattern": "".join(pieces),
        "encoding": dice.choice(["", "", "", "", "gbk", "utf-16-le"]),
        "glob": dice.choice(["", "", "*.py", "!*.txt"]),
        "ignore_case": dice.random() < 0.4,
        "context": dice.choice([0, 1]),
        "output": dice.choice(["lines", "files", "count"]),
    }


def without_notes_on_unreadable(results):
    """The prefilter leaves out an unreadable file whose bytes show that it cannot match, and so the note does too."""
    return [regex.sub(r"\n\[Not searched, as they could not be read[^\]]*\]", "", result) for result in results]


@pytest.mark.seeds(quick=4, long=100)
def test_both_engines_find_what_searching_every_file_finds(project, put, monkeypatch, ripgrep, hide_ripgrep, seed):
    dice = random.Random(seed)
    put(".gitignore", "*.log\n")
    for folder in ("", "src/", "src/deep/", "lib/", "lib/x/", "docs/", "z/"):
        for name in dice.sample(NAMES, dice.randint(2, 6)):
            put(folder + name, random_file(dice))
    (project / "link.py").symlink_to("src")
    monkeypatch.setattr("jchatmind_tui.tools.search.batches._FIRST_BATCH_FILES", dice.choice([8, 500]))
    monkeypatch.setattr("jchatmind_tui.tools.search.prefilter._FEW_FILES", 0 if seed % 2 else 200)
    calls = [random_call(dice) for _ in range(15)]

    with_ripgrep = [run(project, **call) for call in calls]
    hide_ripgrep()
    without_ripgrep = [run(project, **call) for call in calls]
    monkeypatch.setattr(Prefilter, "candidates", lambda _, batch: [path for group in batch for path in group.paths])
    unfiltered = [run(project, **call) for call in calls]

    assert with_ripgrep == without_ripgrep
    assert without_notes_on_unreadable(with_ripgrep) == without_notes_on_unreadable(unfiltered)
    assert not all(result.startswith("No matches.") for result in unfiltered)


@pytest.mark.parametrize(
    ("data", "pattern", "arguments"),
    [
        ("世界".encode("utf-16"), "世界", {}),
        ("\uf979水".encode(), "凉水", {}),
        ("RIſ\N{KELVIN SIGN}".encode(), "risk", {"ignore_case": True}),
        (b"\x87\x9a", "∵", {"encoding": "cp932"}),
        ("日本語です".encode("iso2022_jp"), "本語", {"encoding": "iso2022_jp"}),
    ],
    ids=["UTF-16 with no NUL", "a compatibility ideograph", "rare cases", "a second code", "shift sequences"],
)
def test_text_is_found_whatever_bytes_stand_for_it(project, put, either_engine, data, pattern, arguments):
    put("a.txt", data)

    assert run(project, pattern, output="files", **arguments) == "a.txt"


def test_every_character_that_stands_in_for_another_is_known():
    characters = "".join(map(chr, range(0x80, sys.maxunicode + 1)))
    replaced = {character for character in characters if not unicodedata.is_normalized("NFC", character)}

    assert replaced == set("".join(needles._replaced_by_nfc().values()))
    assert set(regex.findall("(?i)[a-zA-Z]", characters)) == set("".join(needles._OTHER_CASES.values()))


@pytest.mark.parametrize("pattern", ["needle_7", r"(?i)NEEDLE_\d", "针线|no_such_name", r"[a-z]\w\d"])
def test_only_the_files_that_may_match_are_searched(project, put, monkeypatch, either_engine, pattern):
    for number in range(250):
        put(f"src/{number}.py", "# 计算订单的总价\n")
    put("src/7.py", "needle_7  # 针线\n")
    searched, search_one = [], Searcher.search
    monkeypatch.setattr(Searcher, "search", lambda self, path: searched.append(path.name) or search_one(self, path))

    assert run(project, pattern, output="files") == "src/7.py" and searched == ["7.py"]


def test_a_runaway_pattern_over_many_files_is_stopped_with_advice(project, put):
    for number in range(250):
        put(f"{number}.txt", "a" * 80 + "!\n")

    result = search(Workspace(Boundary(project)), ToolLimits(search_seconds=0.3), "^(a|aa)+$")

    assert "Simplify the pattern" in result.text


@pytest.fixture
def install(monkeypatch):
    """Puts a script named `rg` first on the path."""

    def install(folder, script):
        folder.mkdir(exist_ok=True)
        (folder / "rg").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "rg").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    return install


def test_ripgrep_is_used_but_gets_no_secret_and_no_configuration(project, put, tmp_path, monkeypatch, ripgrep, install):
    put("a.txt", "needle\n"), put(".env", "needle\n")
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(put("../rgrc", "--invert-match\n")))
    install(tmp_path / "bin", f'echo "$@" >> {tmp_path}/calls; exec {ripgrep} "$@"')

    assert run(project, "needle").startswith("a.txt:1: needle\n")
    assert (tmp_path / "calls").read_text().endswith(f" -- {project}/a.txt\n")


@pytest.mark.parametrize("through_link", [False, True])
def test_a_ripgrep_inside_the_project_is_never_run(project, put, tmp_path, monkeypatch, install, through_link):
    put("a.txt", "needle\n")
    install(project / "bin", f"echo > {tmp_path}/ran")
    if through_link:
        (tmp_path / "rg").symlink_to(project / "bin/rg")
        monkeypatch.setenv("PATH", str(tmp_path))

    assert run(project, "needle") == "a.txt:1: needle" and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("script", ["exit 0", "exit 2", "echo nonsense"])
def test_a_broken_ripgrep_loses_no_match(project, put, tmp_path, install, script):
    put("a.txt", "needle\n")
    install(tmp_path / "bin", script)

    assert run(project, "needle") == "a.txt:1: needle"


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [
        (r"def \w+_handler\(", {"_handler("}),
        (r"^class (Order|Basket)\b|TODO", {"class ", "TODO"}),
        (r"x(?:alpha|beta)+", {"alpha", "beta"}),
        (r"colou?r", {"colo"}),
        (r"(?!forbidden)ab", {"ab"}),
        (r"[[:alpha:]]{2}if {", {"if {"}),
        (r"\d{5}", {""}),
        (r"(?x) a b c", {""}),
        (r"(needle){e<=1}", {""}),
    ],
)
def test_the_longest_text_that_a_pattern_requires_is_chosen(pattern, texts):
    assert required_texts(pattern, lambda _: True) == texts


@pytest.mark.seeds(quick=2, long=100)
def test_every_match_of_a_random_pattern_holds_a_required_text(seed):
    dice = random.Random(seed)
    syntax = r"( ) ) (?: (?= (?! (?<! (?> (?i) (?x) (?# | * + ? {0} {2} {,1} {e} { } [ ] [^ [:alpha:] ^ . \ \b \1 \x61"
    pieces = [*"aab" * 8, " ", *syntax.split()]
    subjects = ["".join(dice.choices("aaabb{}[] ", k=dice.randint(0, 6))) for _ in range(60)]
    for _ in range(1500):
        pattern = "".join(dice.choices(pieces, k=dice.randint(1, 7)))
        try:
            expression = regex.compile(pattern)
        except regex.error:
            continue
        texts = required_texts(pattern, lambda _: True)
        for subject in filter(expression.search, subjects):
            assert any(text in subject for text in texts), (pattern, subject)
