"""A terminal that notes when each piece of output arrived, so that its own slowness is billed to nobody."""

import codecs
import contextlib
import os
import queue
import re
import subprocess
import termios
import threading
import time

import pyte

COLUMNS, ROWS = 160, 48
_SEQUENCE = re.compile(r"(\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\))")
_CUT_SHORT = re.compile(r"(\x1b(\[[0-?]*[ -/]*|[\]P_][^\x07\x1b]*\x1b?)?)?\Z")
_MOVES_TEXT = re.compile(r"\x1b\[([\d;]*[@A-MPSTXadefr]|\?[67][hl])")
# A program that gets no answer to one of these waits for it, and would seem slow.
_ANSWERS = {
    r"\[0?c": "[?62;22c",
    r"\[>0?c": "[>1;10;0c",
    r"\[5n": "[0n",
    r"\[6n": "[{row};{column}R",
    r"\[16t": "[6;16;8t",
    r"\[\?(2004|2026)\$p": "[?{1};2$y",
    r"\[\?(\d+)\$p": "[?{1};0$y",
    r"\]10;\?.*": "]10;rgb:cccc/cccc/cccc\x1b\\",
    r"\]11;\?.*": "]11;rgb:0000/0000/0000\x1b\\",
}


class _Screen(pyte.Screen):
    def scroll_up(self, count=1):
        self._at_margin(self.margins.bottom if self.margins else ROWS - 1, self.index, count)

    def scroll_down(self, count=1):
        self._at_margin(self.margins.top if self.margins else 0, self.reverse_index, count)

    def _at_margin(self, margin, move, count):
        row, self.cursor.y = self.cursor.y, margin
        for _ in range(count or 1):
            move()
        self.cursor.y = row


class _Stream(pyte.Stream):
    csi = pyte.Stream.csi | {"S": "scroll_up", "T": "scroll_down"}
    events = pyte.Stream.events | {"scroll_up", "scroll_down"}


class StampingTerminal:
    def __init__(self, command, environment, folder):
        self._screen = _Screen(COLUMNS, ROWS)
        self._stream, self._rows, self._unfinished = _Stream(self._screen), [""] * ROWS, ""
        self._arrivals = queue.SimpleQueue()
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
        self.launched = self.stamp = time.monotonic()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(["setsid", "--ctty", *command], env=environment, cwd=folder, **streams)
        os.close(theirs)
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def text(self):
        while self._screen.dirty:
            row = self._screen.buffer[y := self._screen.dirty.pop()]
            self._rows[y] = "".join([row[x].data for x in range(COLUMNS)])
        return "\n".join(self._rows)

    @property
    def echoes_by_itself(self):
        return bool(termios.tcgetattr(self._ours)[3] & termios.ECHO)

    def type(self, keys):
        """Returns when."""
        now = time.monotonic()
        os.write(self._ours, keys.encode())
        return now

    def watch(self, seconds, until=lambda: False):
        """Whether `until` came true. `stamp` is then the arrival of what made it so."""
        deadline = time.monotonic() + seconds
        while not until():
            try:
                self.stamp, text = self._arrivals.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                return False
            self._draw(text)
        return True

    def time_of(self, words, seconds=60):
        assert self.watch(seconds, lambda: words in self.text), f"{words} never showed:\n{self.text}"
        return self.stamp

    def _listen(self):
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with contextlib.suppress(OSError):
            while data := os.read(self._ours, 1 << 16):
                self._arrivals.put((time.monotonic(), decoder.decode(data)))

    def _draw(self, text):
        text = self._unfinished + text
        end = _CUT_SHORT.search(text, max(0, len(text) - 200)).start()
        self._unfinished = text[end:]
        for index, piece in enumerate(_SEQUENCE.split(text[:end])):
            if index % 2 == 0 or _MOVES_TEXT.fullmatch(piece):
                self._stream.feed(piece)
            elif not piece.endswith("m"):
                self._answer(piece[1:])

    def _answer(self, query):
        cursor = self._screen.cursor
        for pattern, answer in _ANSWERS.items():
            if match := re.fullmatch(pattern, query, re.DOTALL):
                self.type("\x1b" + answer.format(match[0], *match.groups(), row=cursor.y + 1, column=cursor.x + 1))
                return
