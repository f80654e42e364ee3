"""What an assistant must be told with a selection: its servers' own instructions, and which tools it calls directly."""

from weakref import WeakKeyDictionary

from router_mcp.protocol.messages import Json
from router_mcp.selection.result import MAX_ANSWER_CHARS, Selection, json_length
from router_mcp.serving.tools.browse import how_to_call
from router_mcp.upstreams.fleet import Fleet

# Above the longest that are kept of one server. The rest of an answer is for the tools.
MOST_INSTRUCTION_CHARS = MAX_ANSWER_CHARS * 3 // 5
_LEFT_OUT = "There was no room for them; get them with list_tools(server)."
# For what `how_to_call` and the line above add.
_SPARE_CHARS = 1_000


class Briefing:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        # The instructions that each client has been given, by server. The one on stdio may have no session.
        self._told: WeakKeyDictionary[object, dict[str, str]] = WeakKeyDictionary()
        self._told_on_stdio: dict[str, str] = {}

    def answer(self, selection: Selection, client: object | None) -> Json:
        """A client that can't be told from others, `None`, gets the instructions every time."""
        instructions = self._new_instructions(selection, client)
        answer = selection.to_dict(MAX_ANSWER_CHARS - _SPARE_CHARS - json_length(instructions))
        for part in (answer, *answer.get("steps", ())):
            for candidate in part["candidates"]:
                if "input_schema" in candidate and (route := self._fleet.catalog.routes.get(candidate["name"])):
                    # A client may have approved a pinned tool by its name, and not `call_tool`.
                    candidate.update(how_to_call(route), **({"call_directly": True} if route.pinned else {}))
        return {**answer, "instructions": instructions} if instructions else answer

    def _told_to(self, client: object | None) -> dict[str, str]:
        if client is None:
            return {}
        return self._told_on_stdio if isinstance(client, str) else self._told.setdefault(client, {})

    def _new_instructions(self, selection: Selection, client: object | None) -> dict[str, str]:
        told, new = self._told_to(client), dict[str, str]()
        for key in dict.fromkeys(tool.server for tool in selection.likely_tools()):
            upstream = self._fleet.upstreams.get(key)
            text = upstream.inventory.offer.instructions if upstream else ""
            if text and told.get(key) != text:
                fits = json_length(new) + json_length(text) <= MOST_INSTRUCTION_CHARS
                new[key] = text if fits else _LEFT_OUT
                told.update({key: text} if fits else {})
        return new
