import asyncio

import pytest

from jchatmind_tui.llm.batches import in_batches


async def arriving(*script):
    for item in script:
        if isinstance(item, Exception):
            raise item
        elif isinstance(item, bytes):
            yield item
        else:
            await asyncio.sleep(item)


async def test_what_has_arrived_is_joined_and_nothing_is_lost_in_a_pause(monkeypatch):
    monkeypatch.setattr("jchatmind_tui.llm.batches._PROMPT_FOR_SECONDS", 0)

    batches = [batch async for batch in in_batches(arriving(b"a", b"b", 0.01, b"c", b"d", 0.01, b"e"))]

    assert batches[0] == b"ab" and b"".join(batches) == b"abcde"


async def test_what_came_before_an_error_is_delivered_first():
    batches = in_batches(arriving(b"a", ConnectionResetError()))

    assert await anext(batches) == b"a"
    with pytest.raises(ConnectionResetError):
        await anext(batches)


async def test_closing_ends_the_reading():
    before, batches = asyncio.all_tasks(), in_batches(arriving(b"a", 600))
    await anext(batches)

    await batches.aclose()

    assert asyncio.all_tasks() == before
