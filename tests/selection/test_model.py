"""The selector with the real, bundled release."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from router_mcp import Router, Settings, Tool, Turn
from router_mcp.cli.select import REFERENCE_CATALOG
from router_mcp.release.load import load_models
from router_mcp.selection.inputs import parse_tools
from router_mcp.selection.models.prompt import BlockPrompt, EncoderPrompt, plain_text_tokenizer

CAR = parse_tools(json.loads(REFERENCE_CATALOG.read_text()))
TWO = [
    Tool("tool_7f2a91", "Provides driving analytics and vehicle telemetry."),
    Tool("face_emotion", "Analyzes facial expressions and emotions."),
]
BILLING = [
    Tool("list_invoices", "List the invoices of a customer."),
    Tool("delete_invoice", "Delete an invoice."),
    Tool("list_contacts", "List the contacts in the address book."),
    Tool("delete_contact", "Delete a contact from the address book."),
    Tool("get_weather", "The weather forecast for a city."),
]
ALWAYS = Settings(always_read=True)
REQUESTS = ["I'm freezing in here", "find somewhere to charge", "call my sister", "write a limerick about cats"]


def exchange(asked, answered):
    return [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]


@pytest.fixture(scope="module")
def models(model_folder):
    return load_models(model_folder)


def test_an_opaque_name_is_chosen_by_its_description(real_router):
    selection = real_router.select("What were my average speed and fuel efficiency last week?", TWO)
    assert (selection.selected_tool, selection.status, selection.decided_by) == ("tool_7f2a91", "selected", "model")


@pytest.mark.parametrize("request_", ["Book a table for two at an Italian restaurant", "Send an email to my landlord"])
def test_a_sure_none_still_lists_candidates_but_no_schemas(real_router, request_):
    answer = real_router.select(request_, [replace(tool, input_schema={"type": "object"}) for tool in TWO]).to_dict()
    assert (answer["selected_tool"], answer["status"], answer["decided_by"]) == ("none", "none", "model")
    assert [sorted(each) for each in answer["candidates"]] == [["confidence", "description", "name", "read_only"]] * 2


def test_the_order_of_tools_changes_nothing(real_router, model_folder):
    other, shuffled = Router.load(model_folder), random.Random(0).sample(CAR, len(CAR))
    for request in REQUESTS:
        assert other.select(request, shuffled) == real_router.select(request, CAR)


def test_cached_uncached_and_reordered_blocks_score_alike(models):
    gaps = []
    for request in REQUESTS:
        cached = models.small_model.score(request, (), CAR[:5])
        uncached = models.small_model.score_uncached(request, (), CAR[:5])
        backwards = models.small_model.score(request, (), CAR[4::-1])
        gaps += [cached.verdicts - uncached.verdicts, cached.verdicts - backwards.verdicts[::-1]]
        gaps += [(cached.choices - uncached.choices)[:5], cached.choices[:5] - backwards.choices[4::-1]]
        assert np.exp(cached.choices).sum() == pytest.approx(1, abs=1e-4)
    # What is left is 8-bit rounding; a wrong mask or position moves these logits by whole units.
    assert np.abs(gaps).mean() < 0.1
    assert np.abs(gaps).max() < 0.5


def test_the_longest_prompt_is_read_with_and_without_the_cache(models):
    long = " ".join(f"word{at}" for at in range(200))
    schema = {"properties": {word: {} for word in long.split()}}
    tools = [Tool(f"{name}_{long[:99]}", long, input_schema=schema, server=long) for name in "abcdef"]
    asked = long, (Turn("user", long), Turn("assistant", long)), tools
    cached, uncached = models.small_model.score(*asked), models.small_model.score_uncached(*asked)
    assert cached.verdicts == pytest.approx(uncached.verdicts, abs=0.5)


def test_the_small_model_reads_fewer_tools_when_the_encoder_is_sure(real_router):
    requests = ("will it rain tomorrow?", "write a sonnet about my cat")
    read = [real_router.explain(each, CAR, settings=ALWAYS)[1].small_model for each in requests]
    assert [len(scores.verdicts) for scores in read] == [2, 6]


def test_the_small_model_is_left_out_when_the_encoder_is_sure_alone(real_router):
    sure, unsure = (real_router.select(each, BILLING).to_dict() for each in ("list Acme's invoices", "delete it"))
    assert (sure["decided_by"], sure["small_model_read"], unsure["small_model_read"]) == ("model", False, True)
    assert real_router.select("list Acme's invoices", BILLING, settings=ALWAYS).small_model_read


def test_questions_that_share_a_pass_score_as_they_do_alone(models):
    asked = [(request, (), CAR[place : place + 3]) for place, request in enumerate(REQUESTS)]
    for together, each in zip(models.small_model.score_together(asked), asked, strict=True):
        alone = models.small_model.score(*each)
        assert together.verdicts == pytest.approx(alone.verdicts, abs=0.5)
        assert together.choices == pytest.approx(alone.choices, abs=0.5)


def test_tools_with_one_name_are_told_apart(real_router):
    tools = [
        Tool("a__search", "Search for flights between two airports.", server="a", bare_name="search"),
        Tool("b__search", "Search for cooking recipes by ingredient.", server="b", bare_name="search"),
    ]
    for request, place in (("I need a plane from Oslo to Rome", 0), ("what can I cook with leeks", 1)):
        selection, evidence = real_router.explain(request, tools, settings=ALWAYS)
        assert selection.selected_tool == tools[place].name
        assert evidence.tools[evidence.small_model.verdicts.argmax()] == tools[place]


def test_twins_are_ambiguous_until_a_server_is_named(real_router):
    tools = [
        Tool(f"{s}__create_issue", "Create an issue.", server=s, bare_name="create_issue", input_schema={})
        for s in ("redwood", "bluebell")
    ]
    answer = real_router.select("create an issue about the login crash", tools).to_dict()
    assert answer["status"] == "ambiguous"
    assert all("input_schema" in candidate for candidate in answer["candidates"])
    for tool in tools:
        selection = real_router.select(f"create an issue in {tool.server} about the login crash", tools)
        assert (selection.selected_tool, selection.status) == (tool.name, "selected")


@pytest.mark.parametrize("part", ["small_model", "encoder", "multilingual"])
def test_special_tokens_stay_plain_text(model_folder, part):
    tokenizer = plain_text_tokenizer((model_folder / part / "tokenizer.json").read_text(encoding="utf-8"))
    special = {
        n: t.content
        for n, t in tokenizer.get_added_tokens_decoder().items()
        if t.special and "unk" not in t.content.lower()
    }
    text = " ".join(list(special.values())[:3])
    if part == "small_model":
        prompt = BlockPrompt(tokenizer)
        block = prompt.block(Tool(text, text))
        tokens = [*block.tokens, *prompt.question(text, (), [block]).tokens]
    else:
        prompt = EncoderPrompt(tokenizer)
        tokens = prompt.tool(Tool("t", text))[1:-1] + prompt.request(text)[1:-1]
    assert special
    assert not set(special) & set(tokens)


@pytest.mark.parametrize("text", ["\ud800", "\x00", "🙂" * 999, "a" * 90_000, "?!", "none", "中" * 5_000], ids=range(7))
def test_strange_text_gets_an_answer(real_router, text):
    tools = [Tool("odd", text, server=text[:50], examples=(text,)), Tool("x__none", bare_name="none"), Tool("???")]
    selection = real_router.select(f"{text} .", tools, exchange(text, text))
    assert selection.selected_tool in {"odd", "x__none", "???", "none"}
    assert 0 <= selection.confidence <= 1


def test_a_follow_up_leans_on_history_and_a_new_task_does_not(real_router):
    invoices = exchange("Which invoices does Acme have?", "Acme has two invoices: 17 and 18.")
    contacts = exchange("Who is in my address book?", "You have two contacts: Ann and Bo.")
    assert real_router.select("delete the second one", BILLING, invoices).selected_tool == "delete_invoice"
    assert real_router.select("delete the second one", BILLING, contacts).selected_tool == "delete_contact"
    assert real_router.select("Will it rain in Oslo tomorrow?", BILLING, invoices).selected_tool == "get_weather"


def test_chinese_and_english_find_each_other(real_router):
    selection = real_router.select("明天上海的天气怎么样", BILLING)
    assert (selection.selected_tool, selection.decided_by, selection.note) == ("get_weather", "retrieval", None)
    chinese = [Tool("t1", "查询一个城市的天气预报"), Tool("t2", "给联系人发送短信"), Tool("t3", "播放歌曲或歌单")]
    assert real_router.select("给妈妈发条短信说我晚点到", chinese).selected_tool == "t2"
    assert real_router.select("play my workout playlist", chinese).selected_tool == "t3"


def test_english_never_loads_the_multilingual_encoder(model_folder, tmp_path):
    for name in ("encoder", "small_model", "manifest.json"):
        (tmp_path / name).symlink_to(model_folder / name)
    router = Router(Router.load(model_folder).calibration, load_models(tmp_path))
    assert router.select("Will it rain in Oslo?", BILLING).selected_tool == "get_weather"


@pytest.mark.parametrize("request_", ["明日の東京の天気を教えて", "Wie wird das Wetter morgen in Berlin?"])
def test_further_languages_are_read_by_the_model_and_not_by_keywords(real_router, request_):
    selection = real_router.select(request_, BILLING)
    assert (selection.selected_tool, selection.decided_by, selection.note) == ("get_weather", "retrieval", None)
    by_keywords = Router.keywords().select(request_, BILLING)
    assert (by_keywords.confidence <= 0.31, "English" in by_keywords.note) == (True, True)


@pytest.mark.parametrize("request_", ["도쿄는 지금 몇 시입니까", "Закажи мне пиццу"])
def test_an_unread_language_never_gets_a_confident_none(real_router, request_):
    for router in (real_router, Router.keywords()):
        selection = router.select(request_, BILLING)
        assert selection.confidence <= 0.31
        assert "English" in selection.note


def test_caution_trades_picks_against_refusals(real_router):
    refusals = [
        sum(real_router.select(r, CAR, settings=Settings(caution=caution)).status == "none" for r in REQUESTS)
        for caution in (0, 0.5, 1)
    ]
    assert refusals[0] == 0 < refusals[1] < refusals[2] == len(REQUESTS)


def test_an_example_teaches_at_once_and_spares_other_tools(real_router):
    taught = [replace(t, examples=("do the Friday shuffle",)) if t.name == "list_invoices" else t for t in BILLING]
    assert real_router.select("time for the Friday shuffle", BILLING).selected_tool != "list_invoices"
    assert real_router.select("time for the Friday shuffle", taught).selected_tool == "list_invoices"
    assert real_router.select("what's the weather on Friday in Oslo", taught).selected_tool == "get_weather"


def test_threads_get_their_own_answers(real_router):
    expected = [real_router.select(request, CAR) for request in REQUESTS]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda request: real_router.select(request, CAR), REQUESTS * 4)) == expected * 4


def test_vectors_are_kept_on_disk_by_content(model_folder, home):
    first = Router.load(model_folder)
    expected = first.select("rain in Oslo?", BILLING)
    second = Router.load(model_folder)
    assert second.unindexed([*BILLING, Tool("new", "Never seen.")]) == 1
    assert second.select("rain in Oslo?", BILLING) == expected

    (store,) = (home / "cache").glob("vectors*")
    store.write_bytes(b"not a database" * 100)
    assert Router.load(model_folder).select("rain in Oslo?", BILLING) == expected
    assert Router.load(model_folder).unindexed(BILLING) == 0


@pytest.mark.xfail(strict=True, reason="the release reads `commit` as the verb, and answers `ambiguous`")
def test_a_tools_name_used_as_a_noun_does_not_select_it(real_router):
    described = {"git_log": "Shows the commit logs", "git_commit": "Records changes to the repository"}
    parameters = {
        "git_log": ["repo_path", "max_count", "start_timestamp", "end_timestamp"],
        "git_commit": ["repo_path", "message"],
    }
    tools = [
        Tool(name, text, server="git", input_schema={"properties": dict.fromkeys(parameters[name])})
        for name, text in described.items()
    ]
    selection = real_router.select("Show the commit history of this repository", tools)
    assert (selection.selected_tool, selection.status) == ("git_log", "selected")
