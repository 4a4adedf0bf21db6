import itertools
import re

import pytest
from click.testing import CliRunner

from jchatmind_tui import cli
from jchatmind_tui.config.settings import save_user_settings
from jchatmind_tui.core import language
from jchatmind_tui.core.events import RequestFailed
from jchatmind_tui.core.language import catalogue, speak, tr
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.wording import ADVICE, CHANGE_TEXTS, LOSS_REASONS, NOTICES, describe_failure
from jchatmind_tui.tui import aliases
from jchatmind_tui.tui.actions import ACTIONS
from jchatmind_tui.tui.drawing.guide import GROUPS, TYPING
from jchatmind_tui.tui.screen import HINTS, MODES
from tests.support.messages import PART, messages
from tests.support.script import calls, fails, says


@pytest.fixture(autouse=True)
def chinese():
    speak("zh", {})
    yield
    speak("en", {})


def word_pairs(text):
    text = re.sub(r"--[\w-]+|API", "", text)
    words = (re.findall("[A-Za-z]+", run) for run in re.findall("[A-Za-z][A-Za-z ,']*", text))
    return {pair for run in words for pair in itertools.pairwise(run)}


# Commands and names, such as "pip install", which stay English in a translation.
KEPT = {pair for translation in catalogue("zh").values() for pair in word_pairs(translation)}


def english_in(text):
    return word_pairs(text) - KEPT


def is_translated(text):
    if text in catalogue("zh") or not re.search("[a-z]{2}", text):
        return True
    # A part at either end may be empty, or be a sentence of its own.
    forms = (text, text.removesuffix(PART), text.removeprefix(f"{PART} "))
    return any(tr(form) != form and not english_in(tr(form)) for form in forms)


def test_every_message_in_the_source_is_translated():
    missing = [f"{place}: {text!r} -> {tr(text)!r}" for text, place in messages().items() if not is_translated(text)]

    assert not missing, "\n".join(missing)


def test_every_table_of_texts_is_translated():
    tables = (NOTICES, ADVICE, CHANGE_TEXTS, LOSS_REASONS, TYPING, GROUPS, MODES, aliases.ADVICE, *HINTS.values())
    texts = [re.sub(r"\{.*?\}", PART, text) for table in tables for text in table.values()]
    texts += [action.help for action in ACTIONS]

    assert [text for text in texts if not is_translated(text)] == []


def test_no_translation_loses_a_part():
    for english, translation in catalogue("zh").items():
        numbers = [number for number, _ in language._FIELD.findall(translation)]
        count = english.count("{}")
        assert sorted(numbers) in ([""] * count, [str(n) for n in range(count)]), english


@pytest.mark.parametrize(
    ("english", "expected"),
    [
        ("Error: a.py does not exist. Did you mean b.py?", "错误：a.py 不存在。是不是 b.py？"),
        ("Left a.py as it is: it has been changed since.", "a.py 保持原样：此后已被修改。"),
        ("Could not write a: Permission denied. Nothing was changed.", "无法写入 a：没有权限。未作任何改动。"),
        ("Something new. Nothing was changed.", "Something new. 未作任何改动。"),
        (
            one_line("That would delete most of the file. To remove lines, use edit_file.", 50),
            "这会删掉文件的大部分内容。…",
        ),
        (
            describe_failure(RequestFailed("dropped", "The connection broke: Connection reset by peer", "h:1")),
            "h:1：连接中断：连接被对方重置\n请检查网络。",
        ),
        (
            describe_failure(RequestFailed("dropped", "Not a model's response: <html>", "h")),
            "h：这不是模型的响应：<html>\n请检查网络。",
        ),
        ("`a` is missing; `b` is not an argument.", "缺少参数 `a`；没有 `b` 这个参数。"),
        (
            describe_failure(RequestFailed("quota", "Request too large for free", "h", status=402)),
            "h 返回 402：Request too large for free\n请到服务商处充值或提高额度。",
        ),
    ],
)
def test_sentences_and_the_reasons_inside_them_are_translated(english, expected):
    assert tr(english) == expected


@pytest.mark.parametrize("name", ["help", "Created files.md", "3 lines", "1. intro.md", "it is ignored", "{0}{}"])
@pytest.mark.parametrize(
    "message", ["Error: {} does not exist.", "`old_string` is not in {}. Nothing was changed.", "Would restore {}"]
)
def test_a_files_name_is_never_translated(message, name):
    translated = tr(message.format(name))

    assert name in translated and translated != message.format(name)


@pytest.mark.parametrize("message", ["The check still fails: {}", "Error: The nearest text, from line 3, is:\n{}"])
def test_a_users_text_inside_a_message_is_never_translated(message):
    text = "echo one. Nothing was changed.\nok\nInterrupted\n" * 100

    assert tr(message.format(text)).endswith(text)


def test_a_message_that_nests_without_end_is_still_shown():
    assert tr("Error: " * 280).startswith("错误：")
    for text in ("a: " * 600, "a: b. " * 300, "a: b c\n" * 280):
        assert tr(text) == text


def test_only_the_patterns_that_a_text_needs_are_compiled():
    language._pattern.cache_clear()
    tr("Job 12345 ended with status 0: make")

    assert language._pattern.cache_info().currsize < 5


def run(*arguments):
    return CliRunner().invoke(cli.commands, [*map(str, arguments)], prog_name="jchatmind-tui")


@pytest.mark.parametrize("command", ["", *cli.commands.commands])
def test_the_help_is_chinese(command, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    output = run(*command.split(), "--help").output

    assert not re.search(r"\b(the|a|of|and|Usage|Options|Commands|default)\b", output), output


@pytest.mark.parametrize(
    "arguments",
    ["--mode x", "--mod", "-m", "--max-steps 0", "--max-steps x", "-C /nowhere", "export", "export x", "-p Hi", "undo"],
)
def test_mistakes_on_the_command_line_are_chinese_by_the_users_setting(arguments, project, monkeypatch):
    save_user_settings({"language": "zh"})
    monkeypatch.chdir(project)
    last_lines = run(*arguments.split()).stderr.split("\n\n")[-1]

    assert last_lines and not english_in(re.sub("'.*?'", "", last_lines)), last_lines


def test_doctor_is_chinese(server, project):
    server.will(says("One, two"), calls("read_file", file_path="README.md"), says("Marmalade"))
    output = run("doctor", "--language=zh", "-C", project, "--base-url", server.url, "-m", "scripted").output

    assert "工具调用" in output and not english_in(re.sub(r"\w+_\w+", "", output)), output


def test_progress_is_chinese_while_the_model_and_the_json_stay_english(server, project, monkeypatch):
    monkeypatch.setattr(cli, "read_piped_input", lambda *_: "")
    server.will(calls("read_file", file_path="gone.txt"), fails(401, "无效的令牌"))
    flags = ["--language", "zh", "-C", project, "--base-url", server.url, "-m", "scripted"]
    result = run("-p", "Go", "--output-format", "stream-json", *flags)

    assert "gone.txt 不存在" in result.stderr and "返回 401：无效的令牌\n请检查 API 密钥" in result.stderr
    assert "gone.txt does not exist" in server.requests[-1].last and "gone.txt does not exist" in result.stdout
