"""Seeded properties of framing."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import from_json, to_json

from router_mcp.protocol.framing import Framer, Unreadable, prepare_for_sdk
from router_mcp.protocol.numbers import unmask_numbers

QUICK = settings(derandomize=True, max_examples=150, deadline=None, database=None)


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


@QUICK
@given(st.lists(st.from_regex(r"-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,25}|(\.[0-9]+)?[eE][-+]?[0-9]{1,3})", fullmatch=True)))
def test_any_number_in_a_result_is_written_as_it_was_read(literals):
    line = f'{{"jsonrpc":"2.0","id":1,"result":{{"structuredContent":[{",".join(literals)}]}}}}'.encode()
    [frame] = Framer().feed(line + b"\n")
    assert unmask_numbers(to_json(frame)) == unmask_numbers(prepare_for_sdk(line)) == line


@QUICK
@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "ud83d", '"', "é"])).map("".join))
def test_only_the_halves_of_surrogate_pairs_are_replaced(text):
    escaped = json.dumps({"text": text})
    assert (
        from_json(prepare_for_sdk(escaped.encode()))["text"]
        == json.loads(escaped)["text"].encode(errors="replace").decode()
    )
