"""A response's chunks, joined. Most hold one token, and handling each alone would cost more than drawing it."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator

_PAUSE_SECONDS = 0.05
_PROMPT_FOR_SECONDS = 0.5
_TRICKLE_BYTES = 16 << 10


async def in_batches(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes]:
    """Each is all that has arrived. A long trickle is left to gather in the socket between readings."""
    arrived: list[bytes] = []
    has_news = asyncio.Event()
    began, pause = time.monotonic(), 0.0

    async def read() -> None:
        nonlocal pause
        async for chunk in chunks:
            if pause:
                await asyncio.sleep(pause)
                pause = 0
            arrived.append(chunk)
            has_news.set()

    reading = asyncio.create_task(read())
    reading.add_done_callback(lambda _: has_news.set())
    try:
        while arrived or not reading.done():
            await has_news.wait()
            has_news.clear()
            batch, arrived[:] = b"".join(arrived), []
            if len(batch) < _TRICKLE_BYTES and time.monotonic() - began > _PROMPT_FOR_SECONDS:
                pause = _PAUSE_SECONDS
            yield batch
        reading.result()
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)
