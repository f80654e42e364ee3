"""Nothing reaches anyone whom it is not for."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.mocks import processes
from tests.mocks.clients import HttpSession, StdioClient, fetch, text_of
from tests.mocks.processes import DEADLINE, HttpMock, RouterProcess, command, eventually, mock, require, tool

TOKEN, IN_JSON, IN_PROXY = "tk-81f3a9c2e7", "ntn_5d2c9e1b7a", "pr0xyw0rd9"
ENV = {
    "API_TOKEN": TOKEN,
    "HEADERS": json.dumps({"Authorization": f"Bearer {IN_JSON}", "Version": "2022-06-28"}),
    "NODE_ENV": "production",
}
SAID = f"production 2022-06-28 {TOKEN} {IN_JSON} {IN_PROXY}"
SHOWN = "production 2022-06-28 [hidden] [hidden] [hidden]"
ODD_KEY = "odd\x1b[31m\r\x9b\u202e"


@pytest.fixture(scope="module")
def router(tmp_path_factory):
    folder = tmp_path_factory.mktemp("privacy")
    servers = {
        "leaky": {**mock(), "env": ENV},
        "dead": mock(exit=SAID),
        "shared": mock(also=["linger", "pause"], journal=folder / "journal"),
        ODD_KEY: mock(tools=[tool(f"name{ODD_KEY}", f"text{ODD_KEY}"), {"name": ODD_KEY}], plain=True),
    }
    env = {"FTP_PROXY": f"me:{IN_PROXY}@127.0.0.1:9"}
    with RouterProcess(folder, servers, "--http", "0", "--verbose", env=env) as router:
        yield router


def test_secrets_are_blanked_wherever_a_failure_is_told(router):
    client = HttpSession(router.url)
    failure = {"code": 401, "message": SAID, "data": {"sent": [SAID]}}
    error = client.request(
        "tools/call", {"name": "call_tool", "arguments": {"name": "leaky__fail", "arguments": failure}}
    )
    assert error["error"] == {"code": 401, "message": SHOWN, "data": {"sent": [SHOWN]}}
    result = {"content": [{"type": "text", "text": SAID}]}
    assert text_of(client.call("leaky__give", result={**result, "isError": True})) == SHOWN
    assert client.call("leaky__give", result=result) == result
    assert SHOWN in client.wait_for("dead", "down")["problem"]
    assert SHOWN in fetch(f"{router.url}/page/status")[1]
    assert eventually(lambda: SHOWN in router.log)
    assert not any(secret in router.log for secret in (TOKEN, IN_JSON, IN_PROXY))


def test_control_characters_in_names_reach_no_terminal(router, tmp_path):
    client = HttpSession(router.url)
    client.wait_for(ODD_KEY)
    assert not client.call(client.names(ODD_KEY)[0]).get("isError")
    config = processes.write_config(tmp_path, {ODD_KEY: json.loads(router.config.read_text())["mcpServers"][ODD_KEY]})
    listed = command(tmp_path, "tools", "--upstream", config).stdout
    refused = command(tmp_path, "tools", "--upstream", tmp_path / ODD_KEY).stderr
    for text in (router.log, listed, refused):
        assert r"odd\x1b[31m" in text
        assert text.replace("\n", "").isprintable()


def test_what_a_cancelled_call_says_later_goes_to_no_other_client(router):
    def journal():
        return (router.folder / "journal").read_text().splitlines()

    def call(client, name, gate, **arguments):
        given = {"name": f"shared__{name}", "arguments": {"gate": str(router.folder / gate), **arguments}}
        return client.request("tools/call", {"name": "call_tool", "arguments": given}, number=99)

    first, second = (HttpSession(router.url, {"elicitation": {}}) for _ in range(2))
    first.wait_for("shared")
    with ThreadPoolExecutor() as pool:
        cancelled = pool.submit(call, first, "linger", "first", say="private")
        eventually(lambda: "linger" in journal())
        first.send({"method": "notifications/cancelled", "params": {"requestId": 99}})
        eventually(lambda: "notifications/cancelled" in first.about("shared")["methods"])
        running = pool.submit(call, second, "pause", "second")
        eventually(lambda: "pause" in journal())
        (router.folder / "first").touch()
        eventually(lambda: "refused private" in journal() or second.heard)
        (router.folder / "second").touch()
        assert text_of(running.result(DEADLINE)["result"]) == "resumed"
        cancelled.cancel()
    assert second.heard == []
    # The server has now answered the cancelled call, so whatever comes next is the second client's.
    assert eventually(lambda: "result" in call(second, "linger", "second", say="mine"))
    assert {each["method"] for each in second.heard} == {"notifications/message", "elicitation/create"}


@pytest.mark.skipif(sys.platform != "linux", reason="strace is Linux's")
def test_a_router_with_its_model_contacts_only_its_upstreams_and_endpoints(
    tmp_path, model_folder, http_server, monkeypatch
):
    """Watches system calls, since native code such as onnxruntime's goes round Python's sockets."""
    strace, trace = require(shutil.which("strace"), "strace is not installed"), tmp_path / "trace"
    watching = [strace, "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", str(trace)]
    require(subprocess.run([*watching, "true"]).returncode == 0, "processes can't be traced here")
    monkeypatch.setattr(processes, "ROUTER", [*watching, *processes.ROUTER])
    answer = json.dumps({"choices": [{"message": {"content": '{"city": "Oslo"}'}}]}).encode()
    endpoint = http_server(lambda request: (200, {"Content-Type": "application/json"}, answer))
    forecast = tool("get_forecast", "Get the weather forecast for a city.")
    forecast["inputSchema"]["properties"] = {"city": {"type": "string"}}
    # Nothing of the test's own environment may be what keeps a library quiet.
    unset = dict.fromkeys(
        ("ORT_DISABLE_TELEMETRY", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "CI", "ROUTER_MCP_NO_MODEL")
    )
    env = {**unset, "HOME": str(tmp_path), "ROUTER_MCP_HOME": str(model_folder.parent.parent)}
    with HttpMock(tools=[forecast], plain=True) as remote:
        servers = {"weather": {"url": remote.url}, "mail": mock(tools=[tool("send", "Send an email.")], plain=True)}
        options = {"propose": {"url": endpoint, "model": "any"}}
        with StdioClient(tmp_path, servers, router=options, env=env) as client:
            client.wait_for("weather")
            request = "what is the weather forecast for Oslo?"
            eventually(lambda: client.select(request)["decided_by"] == "model", 5 * DEADLINE)
            client.select("明天奥斯陆的天气怎么样")
            proposal = client.own("propose_call", user_request=request)["structuredContent"]
            assert not client.call(proposal["name"], **proposal["arguments"]).get("isError")
            client.process.stdin.close()
            client.process.wait(DEADLINE)
    addressed = re.findall(r"sa_family=AF_INET6?, [^}]*", trace.read_text())
    reached = {(re.search(r'"(.*?)"', each)[1], int(re.search(r"htons\((\d+)", each)[1])) for each in addressed}
    assert reached == {("127.0.0.1", remote.port), ("127.0.0.1", int(endpoint.rpartition(":")[2]))}
