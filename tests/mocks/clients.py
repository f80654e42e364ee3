"""Clients that show exactly what is on the wire, which the SDK's types would tidy up."""

import contextlib
import http.client
import itertools
import json
import queue
import threading
from collections import defaultdict
from urllib.parse import urlsplit

from tests.mocks.processes import DEADLINE, RouterProcess, eventually
from tests.mocks.protocol import LEGACY, META, MODERN


class Shortcuts:
    def result(self, method, params=None):
        reply = self.request(method, params)
        assert "result" in reply, reply
        return reply["result"]

    def own(self, tool, /, **arguments):
        """The result of a tool that the router offers."""
        return self.result("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool, /, **arguments):
        """The result of an upstream's tool, through call_tool."""
        return self.own("call_tool", name=tool, arguments=arguments)

    def select(self, request, **more):
        return self.own("select_tool", user_request=request, **more)["structuredContent"]

    def about(self, server):
        result = self.call(f"{server}__about")
        assert not result.get("isError"), result
        return result["structuredContent"]

    def offered(self):
        return {each["name"]: each for each in self.result("tools/list")["tools"]}

    def servers(self):
        return {each["name"]: each for each in self.own("list_tools")["structuredContent"]["servers"]}

    def names(self, server):
        return [each["name"] for each in self.own("list_tools", server=server)["structuredContent"]["tools"]]

    def wait_for(self, server, state="ready"):
        return eventually(lambda: (found := self.servers().get(server, {})).get("state") == state and found)


def text_of(result):
    return result["content"][0]["text"]


def _enveloped(params, capabilities):
    envelope = {f"{META}protocolVersion": MODERN, f"{META}clientCapabilities": capabilities}
    return {**params, "_meta": {**envelope, **params.get("_meta", {})}}


class StdioClient(RouterProcess, Shortcuts):
    def __init__(self, *args, modern=False, capabilities=None, parse_float=float, **options):
        self._parse_float = parse_float
        super().__init__(*args, **options)
        self.modern, self.capabilities = modern, capabilities or {}
        self.notifications, self.questions = [], queue.Queue()
        self._replies = defaultdict(queue.Queue)
        self._ids = itertools.count(1000)
        self._lock = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()
        if modern:
            self.greeting = self.result("server/discover")
        else:
            hello = {"protocolVersion": LEGACY, "capabilities": self.capabilities}
            self.greeting = self.result("initialize", {**hello, "clientInfo": {"name": "test", "version": "1"}})
            self.send({"method": "notifications/initialized"})

    def write(self, line):
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def send(self, message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def begin(self, method, params=None):
        params = _enveloped(params or {}, self.capabilities) if self.modern else params or {}
        self.send({"id": (number := next(self._ids)), "method": method, "params": params})
        return number

    def begin_call(self, tool, meta=None, /, **arguments):
        params = {"name": "call_tool", "arguments": {"name": tool, "arguments": arguments}}
        return self.begin("tools/call", {**params, "_meta": meta} if meta else params)

    def reply(self, number):
        return self._queue(number).get(timeout=DEADLINE)

    def is_answered(self, number):
        return not self._queue(number).empty()

    def request(self, method, params=None):
        return self.reply(self.begin(method, params))

    def cancel(self, number):
        self.send({"method": "notifications/cancelled", "params": {"requestId": number}})

    def heard(self, method):
        return [each.get("params", {}) for each in self.notifications if each["method"] == f"notifications/{method}"]

    def _queue(self, number):
        with self._lock:
            return self._replies[number]

    def _read(self):
        with self.process.stdout:
            for line in self.process.stdout:
                message = json.loads(line, parse_float=self._parse_float)
                if "method" not in message:
                    self._queue(message["id"]).put(message)
                elif "id" in message:
                    self.questions.put(message)
                else:
                    self.notifications.append(message)


def fetch(url, body=None, **headers):
    """The status and the text of one HTTP exchange."""
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=DEADLINE)) as connection:
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", url.partition(parts.netloc)[2] or "/", content, named)
        response = connection.getresponse()
        return response.status, response.read().decode()


class HttpClient(Shortcuts):
    """A modern client."""

    def __init__(self, base, capabilities=None, **headers):
        self._url, self._capabilities, self._headers = f"{base}/mcp", capabilities or {}, headers

    def request(self, method, params=None):
        params = _enveloped(params or {}, self._capabilities)
        name = params.get("name") or params.get("uri")
        _, body = fetch(
            self._url,
            {"jsonrpc": "2.0", "id": 1, "method": method, "params": params},
            Content_Type="application/json",
            Accept="application/json, text/event-stream",
            MCP_Protocol_Version=MODERN,
            Mcp_Method=method,
            **({"Mcp_Name": name} if name else {}),
            **self._headers,
        )
        return json.loads(body.rpartition("\ndata: ")[2] if body.startswith(("event:", ":")) else body)


class HttpSession(Shortcuts):
    """A legacy client. `heard` has what came besides replies. It agrees to every question."""

    def __init__(self, base, capabilities=None):
        self._host, self._session, self._ids = urlsplit(base).netloc, {}, itertools.count(1)
        self.heard = []
        hello = {"protocolVersion": LEGACY, "capabilities": capabilities or {}}
        self.greeting = self.result("initialize", {**hello, "clientInfo": {"name": "test", "version": "1"}})
        self.send({"method": "notifications/initialized"})

    def request(self, method, params=None, number=None):
        return self.send({"id": number or next(self._ids), "method": method, "params": params or {}})

    def send(self, message):
        return self.post(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def post(self, body, parse_float=float):
        """The reply, if there is one."""
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        with contextlib.closing(http.client.HTTPConnection(self._host, timeout=DEADLINE)) as connection:
            connection.request("POST", "/mcp", body, headers | self._session)
            response = connection.getresponse()
            if session := response.getheader("Mcp-Session-Id"):
                self._session = {"Mcp-Session-Id": session}
            for line in response:
                if not (line := line.removeprefix(b"data: ")).startswith(b"{"):
                    continue
                if "method" not in (message := json.loads(line, parse_float=parse_float)):
                    return message
                self.heard.append(message)
                if "id" in message:
                    self.send({"id": message["id"], "result": {"action": "accept"}})
        return None
