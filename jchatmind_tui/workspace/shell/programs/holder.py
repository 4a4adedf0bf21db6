"""Keeps a user namespace and a network namespace alive, and makes sockets in them for the app.

Its standard input is a socket to the app. It ends when that closes, however the app ended.
"""

import os
import socket


def main() -> None:
    app = socket.socket(fileno=0)
    app.send(str(os.getpid()).encode())
    while family := app.recv(1):
        try:
            with socket.socket(family[0]) as made:
                socket.send_fds(app, [b"+"], [made.fileno()])
        except OSError:
            app.send(b"-")


if __name__ == "__main__":
    main()
