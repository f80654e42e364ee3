from router_mcp.selection.cache import Cache


def test_what_was_used_longest_ago_goes_first():
    cache = Cache(6, len)
    for key in "abc":
        cache.put(key, key * 2)
    cache.get("a")
    assert cache.put("d", "ddd") == "ddd"
    assert [cache.get(key) for key in "abcd"] == ["aa", None, None, "ddd"]


def test_an_entry_larger_than_the_cache_stays_until_the_next():
    cache = Cache(4, len)
    cache.put("small", "s")
    cache.put("large", "l" * 9)
    assert (cache.get("small"), cache.get("large")) == (None, "l" * 9)
    cache.put("next", "n")
    assert (cache.get("large"), cache.get("next")) == (None, "n")
