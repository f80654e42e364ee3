"""Seeded properties of naming and framing."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from router_mcp.protocol.framing import Framer, Unreadable
from router_mcp.upstreams.catalog.naming import Claim, route_names

QUICK = settings(derandomize=True, max_examples=150, deadline=None, database=None)
PARTS = st.lists(st.sampled_from(["a", "_", "__", ".", "é", "none", "NONE", "x" * 30]), min_size=1, max_size=3).map(
    "".join
)
CLAIMS = st.lists(
    st.builds(lambda key, bare, name: Claim(key, "" if bare else key, name), PARTS, st.booleans(), PARTS),
    max_size=12,
    unique_by=lambda claim: (claim.server, claim.name),
)


@QUICK
@given(CLAIMS, st.sampled_from([24, 50, 64]))
def test_routed_names_are_legal_distinct_and_independent_of_order(claims, limit):
    names = route_names(claims, limit, ["none"])
    assert all(re.fullmatch(rf"[a-zA-Z0-9_-]{{1,{limit}}}", name) and name.lower() != "none" for name in names)
    assert len(set(names)) == len(claims)
    assert route_names(claims[::-1], limit, ["none"])[::-1] == names


def test_a_mended_name_is_the_same_on_every_run():
    claims = [Claim("git", "git", "log"), Claim("a", "", "search"), Claim("b", "", "search")]
    assert route_names(claims, 64) == ["git__log", "a__search_163cf4", "b__search_55c34a"]


@QUICK
@given(
    st.lists(
        st.tuples(st.sampled_from([b"", b"ready\n", b"50%\r", b"\xff{", b'{"id": ']), st.text(max_size=5)), max_size=5
    ),
    st.integers(1, 40),
)
def test_messages_survive_any_noise_and_any_chunking(parts, size):
    messages = [{"jsonrpc": "2.0", "id": number, "result": {"text": text}} for number, (_, text) in enumerate(parts)]
    lines = (json.dumps(message, ensure_ascii=False).encode() for message in messages)
    stream = b"".join(noise + line + b"\r\n" for (noise, _), line in zip(parts, lines, strict=True))
    framer = Framer()
    frames = [frame for start in range(0, len(stream), size) for frame in framer.feed(stream[start : start + size])]
    assert [frame for frame in frames if not isinstance(frame, str)] == messages


def test_an_oversized_message_gives_up_its_own_id_and_no_inner_one():
    result = {"id": 99, "text": "x" * 5000, "last": {"id": 98}}
    orders = [{"jsonrpc": "2.0", "id": 1, "result": result}, {"result": result, "jsonrpc": "2.0", "id": 2}]
    frames = list(Framer(1000).feed("".join(json.dumps(each) + "\n" for each in [*orders, {"id": 3}]).encode()))
    assert [frame.id if isinstance(frame, Unreadable) else frame for frame in frames] == [1, 2, {"id": 3}]
