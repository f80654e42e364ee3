"""An upstream that behaves, or misbehaves, as the JSON object in its first argument says."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

from protocol import Failure, NoReply, Server, text
from stdio_transport import serve_stdio, write

OPTIONS = json.loads(sys.argv[1])
NAME = OPTIONS.get("name", "mock")
ANY_OBJECT = {"type": "object"}
STUBBORN = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(300)"

state = {"count": 0, "tools": OPTIONS.get("tools", []), "prompts": ["greet"], "grandchildren": []}


def data(value):
    return {**text(json.dumps(value)), "structuredContent": value}


def journal(line):
    if path := OPTIONS.get("journal"):
        with open(path, "a") as file:
            file.write(line + "\n")


def count(call):
    state["count"] += 1
    return text(state["count"])


def about(call):
    return data(
        {
            "pid": os.getpid(),
            "grandchildren": state["grandchildren"],
            "env": dict(os.environ),
            "argv": sys.argv[2:],
            "cwd": os.getcwd(),
            "modern": call.modern,
            "meta": call.meta,
            "headers": call.headers,
            "capabilities": call.capabilities,
            "waiting": sum(each.params.get("name") == "wait" for each in list(call.server.calls.values())),
            "subscriptions": sorted(call.server.subscriptions),
            "methods": [each["method"] for each in call.server.seen],
        }
    )


def wait(call):
    call.progress(0, 1)
    call.cancelled.wait()
    raise NoReply


def die(call):
    journal("die")
    os._exit(3)


def fail(call):
    raise Failure(**call.arguments)


def chat(call):
    for step in range(call.arguments.get("steps", 3)):
        time.sleep(call.arguments.get("pause", 0))
        call.progress(step, 3)
    for level in ("debug", "error"):
        call.log(level, f"{level} from {NAME}")
    return text("done")


def ask(call):
    journal("ask")
    return data(call.ask(call.arguments["questions"], call.arguments.get("state")))


def change(call):
    state.update(call.arguments)
    for kind in call.arguments:
        call.server.announce(f"{kind}/list_changed")
    return text("changed")


def touch(call):
    call.server.announce("resources/updated", {"uri": call.arguments["uri"]})
    return text("touched")


def scribble(call):
    """Answers with bytes that `json.dumps` would not write."""
    write(call.arguments["line"].replace("ID", json.dumps(call.id)).encode("latin-1") + b"\n")
    raise NoReply


def quote(call):
    """The request as it was on the pipe."""
    return text(call.server.last_line)


def linger(call):
    """Ignores a cancellation, and goes on once the file `gate` exists."""
    journal("linger")
    while not os.path.exists(call.arguments["gate"]):
        time.sleep(0.02)
    call.log("error", call.arguments["say"])
    try:
        return data(call.ask({"it": {"method": "elicitation/create", "params": {"message": call.arguments["say"]}}}))
    except Failure:
        journal(f"refused {call.arguments['say']}")
        raise


def pause(call):
    journal("pause")
    while not os.path.exists(call.arguments["gate"]):
        time.sleep(0.02)
    return text("resumed")


def shout(call):
    for _ in range(call.arguments.get("times", 1)):
        sys.stderr.write(call.arguments["text"])
    sys.stderr.flush()
    return text("shouted")


def freeze(call):
    os.kill(os.getpid(), signal.SIGSTOP)
    # The signal may go to another thread, and leave this one time to reply.
    raise NoReply


BEHAVIOURS = {
    "echo": lambda call: data({"server": NAME, "arguments": call.arguments}),
    "give": lambda call: call.arguments["result"],
    "big": lambda call: text("x" * call.arguments["size"]),
    **{
        each.__name__: each
        for each in (count, about, wait, die, fail, chat, ask, change, touch, scribble, shout, freeze)
    },
    **{each.__name__: each for each in (quote, linger, pause) if each.__name__ in OPTIONS.get("also", ())},
}


def all_tools():
    hints = {"echo": {"annotations": {"readOnlyHint": True}}, "count": {"annotations": {"readOnlyHint": False}}}
    own = [{"name": name, "inputSchema": ANY_OBJECT, **hints.get(name, {})} for name in BEHAVIOURS]
    many = [
        {"name": f"item_{number}", "description": f"Handles record kind{number}.", "inputSchema": ANY_OBJECT}
        for number in range(OPTIONS.get("many", 0))
    ]
    return state["tools"] + many + ([] if OPTIONS.get("plain") else own)


def list_tools(call):
    if OPTIONS.get("list") == "fail":
        raise Failure(-32603, "the database is locked")
    if "tools_file" in OPTIONS:
        with open(OPTIONS["tools_file"]) as file:
            state["tools"] = json.load(file)
    tools, size = all_tools(), OPTIONS.get("page", 10**6)
    cursor = call.params.get("cursor")
    start = 0 if cursor is None else size if cursor == "" else int(cursor.partition(":")[0])
    page = {"tools": tools[start : start + size]}
    if start + size < len(tools):
        # An empty cursor is not the end.
        page["nextCursor"] = str(start + size) if start else ""
    elif loop := OPTIONS.get("loop"):
        page["nextCursor"] = "0" if loop == "same" else f"0:{os.urandom(4).hex()}"
    return page


def call_tool(call):
    journal(f"call {call.params['name']}")
    return BEHAVIOURS.get(call.params["name"], BEHAVIOURS["echo"])(call)


def list_resources(call):
    if OPTIONS.get("list") == "hang_resources":
        raise NoReply
    uris = (f"{NAME}://notes", "shared://readme", *OPTIONS.get("resources", ()))
    return {"resources": [{"uri": uri, "name": uri} for uri in uris]}


def read_resource(call):
    if call.params["uri"].endswith("missing"):
        raise Failure(-32602 if call.modern else -32002, "Resource not found", {"uri": call.params["uri"]})
    return {"contents": [{"uri": call.params["uri"], "text": f"{call.params['uri']} of {NAME}"}]}


def get_prompt(call):
    words = f"{call.params['name']} {call.arguments.get('who')} from {NAME}"
    return {"messages": [{"role": "user", "content": {"type": "text", "text": words}}]}


def on_probe(call):
    journal("probe")
    if OPTIONS["probe"] == "die":
        os._exit(1)
    raise NoReply


def make_server():
    changes = {"listChanged": OPTIONS.get("announces", True)}
    capabilities = {"tools": changes}
    methods = {"tools/list": list_tools, "tools/call": call_tool}
    if OPTIONS.get("content"):
        capabilities |= {
            "prompts": changes,
            "resources": {**changes, "subscribe": True},
            "completions": {},
            "logging": {},
        }
        methods |= {
            "prompts/list": lambda call: {"prompts": [{"name": name} for name in state["prompts"]]},
            "prompts/get": get_prompt,
            "resources/list": list_resources,
            "resources/templates/list": lambda call: {
                "resourceTemplates": [{"uriTemplate": f"files://{NAME}/{{path}}", "name": "files"}]
            },
            "resources/read": read_resource,
            "completion/complete": lambda call: {"completion": {"values": [NAME, *call.params["ref"].values()]}},
        }
    if "probe" in OPTIONS:
        methods["server/discover"] = on_probe
    return Server(OPTIONS.get("era", "legacy"), capabilities, methods, OPTIONS.get("instructions"))


def flood():
    while True:
        os.write(2, b"flood flood flood\n" * 1000)


def misbehave_at_start():
    journal("start")
    if OPTIONS.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for kind in OPTIONS.get("grandchildren", ()):
        child = subprocess.Popen([sys.executable, "-S", "-c", STUBBORN], start_new_session=kind == "detached")
        state["grandchildren"].append(child.pid)
    if (broken := OPTIONS.get("broken_while")) and os.path.exists(broken):
        sys.exit("the licence file is missing")
    if "exit" in OPTIONS:
        sys.exit(OPTIONS["exit"].format(**os.environ))
    while "gate" in OPTIONS and not os.path.exists(OPTIONS["gate"]):
        time.sleep(0.1)
    if OPTIONS.get("hang"):
        time.sleep(300)
    if OPTIONS.get("flood"):
        threading.Thread(target=flood, daemon=True).start()
    write(OPTIONS.get("banner", "").encode("latin-1"))


if __name__ == "__main__":
    misbehave_at_start()
    if OPTIONS.get("oauth"):
        from http_transport import serve_http
        from oauth import OAuthHandler

        serve_http(make_server(), OPTIONS, OAuthHandler)
    elif "port" in OPTIONS:
        from http_transport import serve_http

        serve_http(make_server(), OPTIONS)
    else:
        serve_stdio(make_server(), OPTIONS.get("noise", "").encode())
        time.sleep(300 if OPTIONS.get("stubborn") else 0)
        os._exit(0)
