"""Seeded properties of routed names."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from router_mcp.upstreams.catalog.catalog import Claim, route_names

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
