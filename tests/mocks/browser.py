"""Drives headless Chromium over its debugging pipe, which needs no driver."""

import base64
import contextlib
import itertools
import json
import os
import signal
import subprocess

from tests.mocks.processes import eventually

_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Browser(contextlib.AbstractContextManager):
    def __init__(self, program, profile):
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium wants the pipe on descriptors 3 and 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self._process = subprocess.Popen(
            [*shell, program, *_FLAGS, *as_root, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.events, self._unread, self._ids, self._tab = [], b"", itertools.count(1), {}
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self._tab = {"sessionId": self.send("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in ("Runtime", "Network"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        number = next(self._ids)
        self._process.stdin.write(json.dumps({"id": number, "method": method, "params": params, **self._tab}).encode())
        self._process.stdin.write(b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != number:
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def heard(self, method):
        self.evaluate("0")
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, url):
        """In a new document, so that nothing of the last one can be mistaken for it."""
        for address in ("about:blank", url):
            self.send("Page.navigate", url=address)
            eventually(lambda a=address: self.evaluate("location.href").startswith(a.partition("#")[0]))
        eventually(lambda: self.evaluate("document.readyState") == "complete")

    def evaluate(self, expression):
        return self.send("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.innerText") or ""

    def shows(self, selector, *phrases):
        """Waits until it does, and returns its text."""
        try:
            return eventually(lambda: (text := self.text(selector)) and all(each in text for each in phrases) and text)
        except AssertionError:
            raise AssertionError(f"{selector} lacks one of {phrases}: {self.text(selector)!r}") from None

    def is_visible(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).checkVisibility()")

    def click(self, selector):
        eventually(lambda: self.evaluate(f"document.querySelector({json.dumps(selector)}).click(), true") is True)

    def choose(self, selector, label):
        self.evaluate(f"""{{
            const box = document.querySelector({json.dumps(selector)});
            box.value = [...box.options].find((option) => option.text.includes({json.dumps(label)})).value;
            box.dispatchEvent(new Event("change"));
        }}""")

    def type(self, selector, words, *, enter=False):
        self.evaluate(f"{{ const box = document.querySelector({json.dumps(selector)}); box.focus(); box.select(); }}")
        self.send("Input.insertText", text=words)
        if enter:
            self.send("Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r", windowsVirtualKeyCode=13)

    def resize(self, width, height):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium has gone"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
