"""A proxy that speaks HTTP and SOCKS 5. Whatever host is asked for, it connects to that port of loopback."""

import contextlib
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.hosts = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def without_proxies(environment):
    """Overrides that remove this machine's own settings."""
    return {name: None for name in environment if name.lower().endswith("_proxy")}


class _Relay(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        first = self.rfile.read(1)
        host, port, opening = self._socks() if first == b"\5" else self._http(first + self.rfile.readline())
        self.server.hosts.append(host)
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
            server.sendall(opening)
            other = {server: self.connection, self.connection: server}
            while True:
                ready = select.select(list(other), [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                other[ready].sendall(data)

    def _socks(self):
        self.rfile.read(self.rfile.read(1)[0])
        self.wfile.write(b"\5\0")
        host = self.rfile.read(self.rfile.read(5)[4]).decode()
        port = int.from_bytes(self.rfile.read(2))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return host, port, b""

    def _http(self, line):
        method, target, version = line.decode().split(" ")
        if method == "CONNECT":
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            host, _, port = target.rpartition(":")
            return host, int(port), b""
        url = urlsplit(target)
        return url.hostname, url.port, f"{method} {target.partition(url.netloc)[2]} {version}".encode()
