"""A response's chunks, joined. Most hold one token, and handling each alone would cost more than drawing it."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator

_PAUSE_SECONDS = 0.05
_PROMPT_FOR_SECONDS = 0.5
_SMALL_BATCH_BYTES = 16 << 10


async def in_batches(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes]:
    """Yield all bytes that have arrived, as one batch. A long, slow stream is read with short pauses."""
    arrived: list[bytes] = []
    has_data = asyncio.Event()
    began = time.monotonic()
    pause = 0.0

    async def read() -> None:
        nonlocal pause
        async for chunk in chunks:
            if pause:
                await asyncio.sleep(pause)
                pause = 0
            arrived.append(chunk)
            has_data.set()

    reading = asyncio.create_task(read())
    reading.add_done_callback(lambda _: has_data.set())
    try:
        while arrived or not reading.done():
            await has_data.wait()
            has_data.clear()
            batch = b"".join(arrived)
            arrived.clear()
            if len(batch) < _SMALL_BATCH_BYTES and time.monotonic() - began > _PROMPT_FOR_SECONDS:
                pause = _PAUSE_SECONDS
            yield batch
        reading.result()
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)
