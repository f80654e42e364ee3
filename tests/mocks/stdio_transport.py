"""Serves a mock on stdin and stdout."""

import json
import sys
import threading

_lock = threading.Lock()


def write(data):
    with _lock:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def serve_stdio(server, noise=b""):
    def send(message):
        write(noise + json.dumps(message).encode() + b"\n")

    server.push = send
    for line in sys.stdin.buffer:
        message, server.last_line = json.loads(line), line.decode()
        if answer := server.accept(message, send):
            # The order of the two greetings decides the era.
            if message["method"] in ("initialize", "server/discover"):
                answer()
            else:
                threading.Thread(target=answer, daemon=True).start()
