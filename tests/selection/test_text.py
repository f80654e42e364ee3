from hypothesis import given, settings
from hypothesis import strategies as st

from router_mcp import Router, Tool
from router_mcp.selection.text import clean, label, request_text, words

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
any_text = st.text(st.characters(exclude_categories=()), max_size=40)


@seeded
@given(st.lists(st.from_regex(r"[a-z]{3,8}", fullmatch=True), min_size=1, max_size=5))
def test_every_case_style_gives_the_same_words(parts):
    camel = parts[0] + "".join(map(str.title, parts[1:]))
    for name in ("_".join(parts), "-".join(parts), ".".join(parts), "_".join(parts).upper(), camel):
        assert words(name) == parts


@seeded
@given(any_text)
def test_clean_text_is_one_encodable_line(text):
    assert len(clean(text).encode().decode().splitlines()) <= 1


@seeded
@given(any_text.filter(str.strip), st.dictionaries(any_text.map("t{}".format), any_text, max_size=4))
def test_any_text_gets_an_offered_name_or_none(request, descriptions):
    selection = Router.keywords().select(request, [Tool(*item) for item in descriptions.items()])
    assert selection.selected_tool in {*descriptions, "none"}
    assert 0 <= selection.confidence <= 1


def test_a_label_drops_the_servers_name_unless_nothing_is_left():
    assert label(Tool("x", server="git", bare_name="git_diffHTTPStatus")) == "diff http status"
    assert label(Tool("x", server="fetch", bare_name="fetch")) == "fetch"


def test_a_long_request_keeps_both_ends():
    text = request_text("Translate this: " + "blah " * 5000 + "into French")
    assert text.startswith("Translate this")
    assert text.endswith("into French")
