"""Small servers on loopback that stand for a web site and for the user's own proxy."""

import contextlib
import socket
import socketserver
import threading


class Site(socketserver.ThreadingTCPServer):
    """Answers each request with "page". It also takes CONNECT and SOCKS 5, and then answers inside the tunnel."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_address[1]
        self.heads = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        if self.rfile.peek(1)[:1] == b"\x05":
            self._accept_socks()
        while head := self._read_head():
            self.server.heads.append(head)
            if head.startswith("CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                continue
            length = head.lower().partition("content-length: ")[2].partition("\r")[0]
            body = b"page" + self.rfile.read(int(length or 0))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    def _read_head(self):
        lines = []
        with contextlib.suppress(OSError):
            while (line := self.rfile.readline()).strip():
                lines.append(line.decode())
        return "".join(lines)

    def _accept_socks(self):
        self.rfile.read(3)
        self.wfile.write(b"\x05\x00")
        name = self.rfile.read(self.rfile.read(5)[4] + 2)[:-2]
        self.server.heads.append(f"SOCKS {name.decode()}")
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
