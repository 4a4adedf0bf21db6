import pytest

from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.agent.small_model.handed_back import DO_IT_YOURSELF
from tests.support.script import says


@pytest.mark.parametrize("question", ["Could you please provide the path to the file?", "请提供文件的路径。"])
async def test_a_small_model_that_asks_for_a_path_is_told_once_to_look(small, server, question):
    server.will(says(question), says(question))

    assert await small().turn() == "answered"
    assert server.requests[-1].last == DO_IT_YOURSELF


@pytest.mark.parametrize("draft", ["Hi Sam, could you share the code for the parser?", "请提供解析器的代码，谢谢。"])
async def test_the_same_words_from_a_large_model_are_its_answer(start, server, draft):
    server.will(says(draft))
    assistant = start()

    assert await assistant.turn("Draft a message to a colleague") == "answered"
    assert TurnReport(assistant.log.current_turn()).answer == draft and len(server.requests) == 1
