"""The installed command in a real pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time

import pyte

COMMAND = [sys.executable, "-m", "jchatmind_tui"]
CTRL_C, CTRL_N, CTRL_O, CTRL_Q, CTRL_Y, CTRL_Z, ESC = "\x03", "\x0e", "\x0f", "\x11", "\x19", "\x1a", "\x1b"


class Terminal:
    def __init__(self, arguments, folder, size=(120, 36), command=COMMAND):
        self.screen = pyte.Screen(*size)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        self._fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        self.process = subprocess.Popen(
            [*command, *arguments],
            cwd=folder,
            env=os.environ
            | {"TERM": "xterm-256color", "LANG": "C.UTF-8", "COLUMNS": str(size[0]), "LINES": str(size[1])},
            stdin=child,
            stdout=child,
            stderr=child,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(child)

    @property
    def text(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    @property
    def is_restored(self):
        left_last = self.raw.rfind(b"\x1b[?1049l") > self.raw.rfind(b"\x1b[?1049h")
        return left_last and bool(termios.tcgetattr(self._fd)[3] & termios.ECHO)

    def type(self, keys):
        os.write(self._fd, keys if isinstance(keys, bytes) else keys.encode())

    def hang_up(self):
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self._fd)

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"Timed out with this on the screen:\n{self.text}"
            self.read(0.02)

    def sees(self, text):
        self.until(lambda: text in self.text)

    def read(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and select.select([self._fd], [], [], left)[0]:
            try:
                data = os.read(self._fd, 1 << 16)
            except OSError:  # The app has closed its side.
                return
            self.raw += data
            self._stream.feed(data)

    def exit_status(self):
        self.until(lambda: self.process.poll() is not None)
        self.read(0.05)
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._fd)
