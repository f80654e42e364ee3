"""A small MCP server of either era, on the standard library alone so that it starts in milliseconds."""

import itertools
import queue
import threading

LEGACY, MODERN = "2025-11-25", "2026-07-28"
META = "io.modelcontextprotocol/"
LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]


class Failure(Exception):
    def __init__(self, code, message, data=None):
        self.error = {"code": code, "message": message} | ({} if data is None else {"data": data})


class InputRequired(Exception):
    def __init__(self, questions, state=None):
        self.result = {"resultType": "input_required", "inputRequests": questions}
        self.result |= {"requestState": state} if state else {}


class NoReply(Exception):
    pass


def text(value):
    return {"content": [{"type": "text", "text": str(value)}]}


class Call:
    def __init__(self, server, message, send, headers):
        self.server, self.id, self.send, self.headers = server, message.get("id"), send, headers
        self.params = message.get("params") or {}
        self.arguments = self.params.get("arguments") or {}
        self.meta = self.params.get("_meta") or {}
        self.modern = f"{META}protocolVersion" in self.meta and server.era != "legacy"
        self.capabilities = self.meta.get(f"{META}clientCapabilities", server.client_capabilities)
        self.cancelled = threading.Event()

    def notify(self, method, params):
        self.send({"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params})

    def progress(self, done, total):
        if "progressToken" in self.meta:
            self.notify("progress", {"progressToken": self.meta["progressToken"], "progress": done, "total": total})

    def log(self, level, data):
        lowest = self.meta.get(f"{META}logLevel") if self.modern else self.server.log_level
        if lowest and LEVELS.index(level) >= LEVELS.index(lowest):
            self.notify("message", {"level": level, "data": data})

    def ask(self, questions, state=None):
        """The client's answers by key. In the modern era, this ends the call until the client comes back."""
        if self.modern:
            answers = self.params.get("inputResponses") or {}
            if not questions.keys() <= answers.keys() or self.params.get("requestState") != state:
                raise InputRequired(questions, state)
            return answers
        return {key: self.server.request(self.send, question) for key, question in questions.items()}


class Server:
    """`methods` maps a method to a function of a Call."""

    def __init__(self, era, capabilities, methods, instructions=None):
        self.era, self.methods = era, methods
        self.greeting = {"capabilities": capabilities} | ({"instructions": instructions} if instructions else {})
        self.client_capabilities = {}
        self.log_level = "info"
        self.seen = []
        self.last_line = None
        self.calls = {}
        self.subscriptions = set()
        self.push = lambda message: None
        self._listeners = []
        self._answers = {}
        self._ids = itertools.count(1)
        self._spoken = None

    def request(self, send, question):
        answers = self._answers[number := f"q{next(self._ids)}"] = queue.Queue()
        send({"jsonrpc": "2.0", "id": number, **question})
        reply = answers.get()
        if "error" in reply:
            raise Failure(reply["error"]["code"], reply["error"]["message"])
        return reply["result"]

    def announce(self, method, params=None):
        uri = (params or {}).get("uri")
        if self._spoken == "legacy" and (uri is None or uri in self.subscriptions):
            self.push({"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params or {}})
        for call in list(self._listeners):
            wanted = call.params["notifications"]
            if (
                uri in wanted.get("resourceSubscriptions", ())
                if uri
                else wanted.get(f"{method.split('/')[0]}ListChanged")
            ):
                call.notify(method, {**(params or {}), "_meta": {f"{META}subscriptionId": call.id}})

    def accept(self, message, send, headers=None):
        """Returns a function that answers the request, or None if `message` needs no answer."""
        method = message.get("method")
        self.seen.append({"method": method, "id": message.get("id"), "params": message.get("params")})
        if method is None:
            self._answers[message["id"]].put(message)
        elif method == "notifications/cancelled" and (call := self.calls.get(message["params"]["requestId"])):
            call.cancelled.set()
        elif "id" in message:
            call = self.calls[message["id"]] = Call(self, message, send, headers or {})
            return lambda: self._answer(method, call)
        return None

    def _answer(self, method, call):
        try:
            result = self._result(method, call)
            if call.modern:
                fresh = {"ttlMs": 0, "cacheScope": "public"} if method.endswith(("list", "read", "discover")) else {}
                stamp = {**result.get("_meta", {}), f"{META}serverInfo": {"name": "mock", "version": "1"}}
                result = {"resultType": "complete", **fresh, **result, "_meta": stamp}
            reply = {"result": result}
        except InputRequired as interim:
            reply = {"result": interim.result}
        except Failure as failure:
            reply = {"error": failure.error}
        except NoReply:
            return
        finally:
            self.calls.pop(call.id, None)
        # The TypeScript SDK's order, with the id last.
        call.send({**reply, "jsonrpc": "2.0", "id": call.id})

    def _result(self, method, call):
        if method in self.methods:
            return self.methods[method](call)
        if method == "initialize":
            if self.era == "modern" or self._spoken == "modern":
                raise Failure(-32022, "Unsupported protocol version", {"supported": [MODERN], "requested": LEGACY})
            self._spoken, self.client_capabilities = "legacy", call.params["capabilities"]
            return {"protocolVersion": LEGACY, "serverInfo": {"name": "mock", "version": "1"}, **self.greeting}
        if method == "server/discover" and call.modern:
            self._spoken = "modern"
            return {"supportedVersions": [MODERN], **self.greeting}
        if method == "subscriptions/listen" and call.modern:
            return self._listen(call)
        if method == "logging/setLevel":
            self.log_level = call.params["level"]
        elif method == "resources/subscribe":
            self.subscriptions.add(call.params["uri"])
        elif method == "resources/unsubscribe":
            self.subscriptions.discard(call.params["uri"])
        elif method != "ping":
            raise Failure(-32601, "Method not found")
        return {}

    def _listen(self, call):
        wanted = call.params["notifications"]
        self._listeners.append(call)
        self.subscriptions.update(wanted.get("resourceSubscriptions", ()))
        call.notify(
            "subscriptions/acknowledged", {"notifications": wanted, "_meta": {f"{META}subscriptionId": call.id}}
        )
        call.cancelled.wait()
        self._listeners.remove(call)
        self.subscriptions.difference_update(wanted.get("resourceSubscriptions", ()))
        raise NoReply
