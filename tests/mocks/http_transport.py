"""Serves a mock on loopback: Streamable HTTP at /mcp, and the older SSE transport at /sse."""

import contextlib
import json
import os
import queue
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def written(message):
    """A result of {"raw": TEXT} is sent as that text, with the request's id for ID."""
    raw = message.get("result", {}).get("raw")
    return raw.replace("ID", json.dumps(message["id"])).encode("latin-1") if raw else json.dumps(message).encode()


class Handler(BaseHTTPRequestHandler):
    """Every response closes its connection, which is also how a stream ends."""

    mock = None
    options = None
    sessions = None
    message = None
    held = queue.Queue()

    def log_message(self, *_):
        pass

    def handle(self):
        # The router hangs up as soon as it has its reply.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def reply(self, status, body=None, **headers):
        content = b"" if body is None else written(body)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def authorized(self):
        token = self.options.get("token")
        if token and self.headers.get("Authorization") != f"Bearer {token}":
            self.reply(401)
            return False
        return True

    def begin_stream(self, **headers):
        self.send_response(200)
        for name, value in {"Content-Type": "text/event-stream", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def event(self, message):
        with contextlib.suppress(OSError, ValueError):
            self.wfile.write(b"event: message\ndata: " + written(message) + b"\n\n")

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self):
        if not self.authorized():
            return
        if self.path not in ("/mcp", "/sse"):
            return self.reply(404)
        self.begin_stream()
        if self.headers.get("Last-Event-ID") == "before-the-reply":
            return self.event(self.held.get())
        if self.path == "/sse":
            self.wfile.write(b"event: endpoint\ndata: /messages\n\n")
        pushed = queue.Queue()
        self.mock.push = pushed.put
        while True:
            self.event(pushed.get())

    def do_DELETE(self):
        self.reply(200)

    def do_POST(self):
        message = self.message = json.loads(body := self.body())
        if location := self.options.get("redirects", {}).get(self.path):
            return self.reply(307, Location=location)
        if not self.authorized():
            return
        headers = {name.lower(): value for name, value in self.headers.items()} | {
            "body": body[:1000].decode("latin-1")
        }
        if self.path == "/messages":
            if answer := self.mock.accept(message, self.mock.push, headers):
                worker = threading.Thread(target=answer, daemon=True)
                worker.start()
                if self.options.get("holds_posts"):
                    worker.join()
            return self.reply(202)
        if self.path != "/mcp":
            return self.reply(405 if self.path == "/sse" else 404)
        extra = {}
        if message.get("method") == "initialize":
            self.sessions.add(session := os.urandom(8).hex())
            extra["Mcp-Session-Id"] = session
        elif self.mock.era == "legacy" and headers.get("mcp-session-id") not in self.sessions:
            status = self.options.get("forgotten_status", 404) if "mcp-session-id" in headers else 400
            error = {"code": -32000, "message": "Bad Request: No valid session ID provided"}
            return self.reply(status, {"jsonrpc": "2.0", "id": None, "error": error})
        style = self.options.get("style")
        send = {"json": lambda reply: self.reply(200, reply, **extra), "resumed": self.held.put}.get(style, self.event)
        if not (answer := self.mock.accept(message, send, headers)):
            return self.reply(202)
        if (call := self.mock.calls[message["id"]]).modern:
            threading.Thread(target=self._cancel_on_hangup, args=(call,), daemon=True).start()
        if style != "json":
            self.begin_stream(**extra)
        if style == "resumed":
            self.wfile.write(b"id: before-the-reply\nretry: 1\ndata:\n\n")
        answer()

    def _cancel_on_hangup(self, call):
        with contextlib.suppress(OSError):
            self.connection.recv(1)
        call.cancelled.set()


def serve_http(server, options, handler=Handler):
    """Prints the port once it listens."""
    handler.mock, handler.options, handler.sessions = server, options, set()
    ThreadingHTTPServer.request_queue_size = 128
    web = ThreadingHTTPServer(("127.0.0.1", options["port"]), handler)
    if certificate := options.get("certificate"):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
        web.socket = tls.wrap_socket(web.socket, server_side=True)
    print(web.server_port, flush=True)
    web.serve_forever()
