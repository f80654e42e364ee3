"""The fixed tools, prompts and resources that the official conformance suite calls."""

import json
import re
import sys
import time

from protocol import Failure, InputRequired, Server, text
from stdio_transport import serve_stdio

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
SILENCE = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA="
IMAGE = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
WORDS = {"type": "text", "text": "Some words."}
ROOTS = {"method": "roots/list", "params": {}}
STRING = {"type": "string"}

added = {"tools": [], "prompts": []}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Embedded."}}


def form(message="Please fill this in.", **properties):
    schema = {"type": "object", "properties": properties}
    return {"method": "elicitation/create", "params": {"message": message, "requestedSchema": schema}}


def sample(prompt="Say something."):
    messages = [{"role": "user", "content": {"type": "text", "text": prompt}}]
    return {"method": "sampling/createMessage", "params": {"messages": messages, "maxTokens": 100}}


def asking(state=None, **questions):
    def behaviour(call):
        if call.params.get("requestState") not in (None, state):
            raise Failure(-32602, "The state is not ours.")
        return text(f"state-ok {json.dumps(call.ask(questions, state))}")

    return behaviour


def in_two_rounds(call):
    if call.params.get("requestState") != "second":
        call.ask({"step1": form(name=STRING)}, "first")
    return text(call.ask({"step2": form(color=STRING)}, "second"))


def whatever_is_declared(call):
    questions = {"sampling": sample(), "elicitation": form(name=STRING), "roots": ROOTS}
    raise InputRequired({name: each for name, each in questions.items() if name in call.capabilities})


def needing_sampling(call):
    if "sampling" not in call.capabilities:
        raise Failure(-32021, "Sampling is needed.", {"requiredCapabilities": {"sampling": {}}})
    return text("fine")


def slowly(act):
    def behaviour(call):
        for step in (0, 50, 100):
            act(call, step)
            time.sleep(0.05)
        return text("done")

    return behaviour


def adding(kind):
    def behaviour(call):
        added[kind].append(f"added_{len(added[kind])}")
        call.server.announce(f"{kind}/list_changed")
        return text("added")

    return behaviour


def titled(*values):
    return [{"const": value, "title": value.upper()} for value in values]


DEFAULTS = form(
    name={"type": "string", "default": "John Doe"},
    age={"type": "integer", "default": 30},
    score={"type": "number", "default": 95.5},
    status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
    verified={"type": "boolean", "default": True},
)
ENUMS = form(
    untitledSingle={"type": "string", "enum": ["option1", "option2"]},
    titledSingle={"type": "string", "oneOf": titled("value1", "value2")},
    legacyEnum={"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
    untitledMulti={"type": "array", "items": {"type": "string", "enum": ["option1", "option2"]}},
    titledMulti={"type": "array", "items": {"anyOf": titled("value1", "value2")}},
)
INPUT = "test_input_required_result"
TOOLS = {
    "test_simple_text": lambda call: text("Some words."),
    "test_image_content": lambda call: {"content": [IMAGE]},
    "test_audio_content": lambda call: {"content": [{"type": "audio", "data": SILENCE, "mimeType": "audio/wav"}]},
    "test_embedded_resource": lambda call: {"content": [embedded("test://embedded-resource")]},
    "test_multiple_content_types": lambda call: {"content": [WORDS, IMAGE, embedded("test://mixed")]},
    "test_error_handling": lambda call: {**text("It failed."), "isError": True},
    "test_tool_with_logging": slowly(lambda call, step: call.log("info", f"at {step}")),
    "test_logging_tool": slowly(lambda call, step: call.log("info", f"at {step}")),
    "test_tool_with_progress": slowly(lambda call, step: call.progress(step, 100)),
    "test_sampling": asking(reply=sample()),
    "test_elicitation": asking(reply=form(username=STRING, email=STRING)),
    "test_streaming_elicitation": asking(reply=form(name=STRING)),
    "test_elicitation_sep1034_defaults": asking(reply=DEFAULTS),
    "test_elicitation_sep1330_enums": asking(reply=ENUMS),
    "test_missing_capability": needing_sampling,
    "test_trigger_tool_change": adding("tools"),
    "test_trigger_prompt_change": adding("prompts"),
    "json_schema_2020_12_tool": lambda call: text("fine"),
    "test_headers": lambda call: text("fine"),
    f"{INPUT}_elicitation": asking(user_name=form(name=STRING)),
    f"{INPUT}_sampling": asking(capital_question=sample()),
    f"{INPUT}_list_roots": asking(client_roots=ROOTS),
    f"{INPUT}_request_state": asking("kept", confirm=form(ok={"type": "boolean"})),
    f"{INPUT}_tampered_state": asking("kept", confirm=form(ok={"type": "boolean"})),
    f"{INPUT}_multiple_inputs": asking("kept", user_name=form(name=STRING), greeting=sample(), client_roots=ROOTS),
    f"{INPUT}_multi_round": in_two_rounds,
    f"{INPUT}_capabilities": whatever_is_declared,
}
SCHEMAS = {"test_headers": {"type": "object", "properties": {"region": {**STRING, "x-mcp-header": "Region"}}}}
SCHEMAS["json_schema_2020_12_tool"] = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": STRING}}},
    "properties": {"address": {"$ref": "#/$defs/address"}, "phone": STRING, "email": STRING},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["address"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}
PROMPTS = {
    "test_simple_prompt": lambda call: WORDS,
    "test_prompt_with_arguments": lambda call: text(call.arguments)["content"][0],
    "test_prompt_with_embedded_resource": lambda call: embedded(call.arguments["resourceUri"]),
    "test_prompt_with_image": lambda call: IMAGE,
    f"{INPUT}_prompt": lambda call: asking(user_context=form(context=STRING))(call)["content"][0],
}
RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "Static."},
    "test://static-binary": {"mimeType": "image/png", "blob": PIXEL},
    "test://watched-resource": {"mimeType": "text/plain", "text": "Watched."},
}


def read(call):
    uri = call.params["uri"]
    if uri not in RESOURCES and not re.fullmatch(r"test://template/\w+/data", uri):
        raise Failure(-32602 if call.modern else -32002, "Resource not found", {"uri": uri})
    return {"contents": [{"uri": uri, **RESOURCES.get(uri, {"mimeType": "text/plain", "text": uri})}]}


def described(names):
    return [{"name": name, "description": "For the suite."} for name in names]


METHODS = {
    "tools/list": lambda call: {
        "tools": [
            {**each, "inputSchema": SCHEMAS.get(each["name"], {"type": "object"})}
            for each in described([*TOOLS, *added["tools"]])
        ]
    },
    "tools/call": lambda call: TOOLS[call.params["name"]](call),
    "prompts/list": lambda call: {"prompts": described([*PROMPTS, *added["prompts"]])},
    "prompts/get": lambda call: {"messages": [{"role": "user", "content": PROMPTS[call.params["name"]](call)}]},
    "resources/list": lambda call: {"resources": [{**each, "uri": each["name"]} for each in described(RESOURCES)]},
    "resources/templates/list": lambda call: {
        "resourceTemplates": [{"name": "data", "uriTemplate": "test://template/{id}/data"}]
    },
    "resources/read": read,
    "completion/complete": lambda call: {"completion": {"values": ["one"]}},
}

if __name__ == "__main__":
    changes = {"listChanged": True}
    offers = {"tools": changes, "prompts": changes, "resources": {**changes, "subscribe": True}}
    serve_stdio(Server(sys.argv[1], {**offers, "completions": {}, "logging": {}}, METHODS))
