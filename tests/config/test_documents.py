"""Reading and editing files as people save them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from router_mcp.config import jsonc
from router_mcp.config.documents import MAX_FILE_BYTES, read_document, read_text
from router_mcp.errors import InputError

QUICK = settings(derandomize=True, max_examples=80, deadline=None, database=None)
TRICKY = st.text('ab/*"\\,]}{ \né', max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(TRICKY, VALUES, max_size=4)
GAPS = ["", " ", "\n", "\r\n\t", '/* "a", } */', "// it's \"open, ]\n"]


def as_typed(value, random):
    """JSON with comments in every gap, and trailing commas."""

    def gap():
        return random.choice(GAPS)

    if not isinstance(value, dict | list):
        return gap() + json.dumps(value, ensure_ascii=False) + gap()
    if isinstance(value, dict):
        parts, brackets = [f"{as_typed(key, random)}:{as_typed(item, random)}" for key, item in value.items()], "{}"
    else:
        parts, brackets = [as_typed(item, random) for item in value], "[]"
    return gap() + brackets[0] + ",".join(parts) + (random.choice(["", ","]) if parts else "") + gap() + brackets[1]


@QUICK
@given(VALUES, st.randoms(use_true_random=False))
def test_comments_and_trailing_commas_change_no_value(value, random):
    assert jsonc.loads(as_typed(value, random)) == value


@QUICK
@given(OBJECTS, OBJECTS, TRICKY, VALUES, st.randoms(use_true_random=False))
def test_an_edit_changes_one_member_only(outer, inner, key, value, random):
    document = {**outer, "servers": inner}
    text = f"// kept\n{as_typed(document, random)}"
    added = jsonc.set_member(text, ("servers", key), value)
    assert jsonc.loads(added) == {**outer, "servers": {**inner, key: value}}
    gone = random.choice([key, *inner])
    removed = jsonc.remove_member(added, ("servers", gone))
    assert jsonc.loads(removed)["servers"] == {
        name: item for name, item in {**inner, key: value}.items() if name != gone
    }
    assert removed.startswith("// kept\n")


def test_strict_json_stays_strict_and_a_repeated_key_goes_whole():
    text = jsonc.remove_member('{\n  "s": {\n    "a": 1,\n    "b": 2,\n    "a": 3\n  }\n}', ("s", "a"))
    assert jsonc.set_member(text, ("s", "c"), [1]) == json.dumps({"s": {"b": 2, "c": [1]}}, indent=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", '// note\r\n{"url": "https://é//x",}\r\n'), ("a.toml", '# note\r\nurl = "https://é//x"\r\n')],
)
def test_every_encoding_is_read_and_can_be_written_back(tmp_path, encoding, name, text):
    (path := tmp_path / name).write_bytes(text.encode(encoding))
    assert read_document(path) == {"url": "https://é//x"}
    assert read_text(path).encode() == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.json", b" \n", "is empty"),
        ("a.json", b'{\n// note\n"a": 1\n"key": "s3cret"}', "line 4, column 1"),
        ("a.json", b'{"a": [1', "ends too early"),
        ("a.json", b'{"a": [,]}', "line 1, column 8"),
        ("a.json", b'{"a": 1} /* open', "line 1, column 10"),
        ("a.json", b'{"cwd": "C:\\Users"}', "single backslash"),
        ("a.json", "{“a”: 1}".encode(), "straight double quote"),
        ("a.json", b'{\n"a": "caf\xe9"}', "line 2: the text is not valid utf-8"),
        ("a.json", b"[" * 101 + b"]" * 101, "nested more than 100"),
        ("a.json", b"[" * 100_000, "nested more than 100"),
        ("a.json", b'"' + b'\\"' * 200_000, "not valid JSON"),
        ("a.toml", b"a = 1\nb = \n", "line 2"),
    ],
    ids=range(12),
)
def test_a_broken_file_is_named_with_the_place_and_without_its_content(tmp_path, name, content, complaint):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=complaint) as caught:
        read_document(path)
    assert str(path) in str(caught.value)
    assert "s3cret" not in str(caught.value)


def test_what_is_no_config_file(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for name, complaint in (("huge.json", "is over 64 MB"), ("absent.json", "does not exist"), (".", "can't be read")):
        with pytest.raises(InputError, match=complaint):
            read_document(tmp_path / name)
