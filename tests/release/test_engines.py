"""The engines and the lean tokenizer, against what they must equal."""

import json
import random

import numpy as np
import pytest

from router_mcp import Tool
from router_mcp.engines.onnx import OnnxDecoder, OnnxEncoder
from router_mcp.engines.sessions import open_session
from router_mcp.engines.unigram import LeanUnigram
from router_mcp.release.convert.builder import Builder
from router_mcp.release.load import load_small_model
from router_mcp.selection.models.prompt import plain_text_tokenizer

WORDS = [
    *("list the open issues", "打开客厅的灯", "リビングの電気をつけて", "¿qué hora es?", "Größenänderung", "déjà-vu"),
    *("Привет", "مرحبا", "สวัสดีครับ", "ＦＵＬＬ ①", "👩‍👩‍👧", "𓀀𓀁", "\u200b", "e\u0301", "▁", "<s>", "<unk>", "<mask>"),
    *("https://example.com/a_b?c=1", "-" * 40, "FU", "商", "\0", " ", "  ", "\n"),
]


@pytest.mark.parametrize("part", ["encoder", "multilingual"])
def test_a_text_gives_the_same_whatever_shares_its_pass(toy_folder, part):
    encoder, chance = OnnxEncoder(toy_folder / part), random.Random(0)
    texts = [chance.choices(range(258), k=length) for length in (2, 128, 16, 17, *chance.choices(range(2, 50), k=30))]
    assert encoder.encode_all([]) == []
    for text, together in zip(texts, encoder.encode_all(texts), strict=True):
        alone = encoder.encode(text)
        assert np.array_equal(together[1], alone[1])
        assert together[0] == pytest.approx(alone[0], abs=1e-6)
        assert together[2] == pytest.approx(alone[2], abs=1e-6)
        assert together[2].sum() == pytest.approx(1, abs=1e-5)


def test_an_encoder_whose_graph_takes_one_text_still_runs(tmp_path):
    """The inputs and outputs of the graphs that 0.2.0 wrote."""
    g, table = Builder(tmp_path), np.arange(12, dtype=np.float32).reshape(6, 2)
    x, positions = g.input("embedded", np.float32, ["tokens", 2]), g.input("positions", np.int64, ["tokens"])
    whole = g.op("ReduceSum", x, g.constant([0], np.int64))
    g.save(dict.fromkeys([whole, g.op("Neg", x), g.reshape(g.cast(positions, np.float32), -1, 1)], np.float32), table)
    results = OnnxEncoder(tmp_path).encode_all([[1, 2], [5]])
    assert [[each.tolist() for each in result] for result in results] == [
        [[6, 8], [[-2, -3], [-4, -5]], [0, 1]],
        [[10, 11], [[-10, -11]], [0]],
    ]


def test_a_product_is_close_for_rows_of_any_size_even_zeros(tmp_path):
    g, chance = Builder(tmp_path), np.random.default_rng(0)
    weight, bias = chance.normal(size=(32, 128)).astype(np.float32), chance.normal(size=32).astype(np.float32)
    g.save({g.linear(g.input("x", np.float32, ["tokens", 128]), weight, bias): np.float32}, np.zeros((1, 1)))
    sizes = np.float32([[0], [1e-3], [1], [1e3]])
    x = chance.normal(size=(4, 128)).astype(np.float32) * sizes
    (product,) = open_session(tmp_path / "model.onnx").run(None, {"x": x})
    assert (np.abs(product - (x @ weight.T + bias)) <= 0.5 * sizes).all()


def test_a_second_router_reads_no_block_that_the_first_has_read(toy_folder, monkeypatch):
    tools = [Tool("open_roof", "Open the sunroof."), Tool("close_roof", "Close it.")]
    expected = load_small_model(toy_folder / "small_model").score("open it", (), tools)
    second, passes, read = load_small_model(toy_folder / "small_model"), [], OnnxDecoder.read
    monkeypatch.setattr(OnnxDecoder, "read", lambda *arguments: passes.append(1) or read(*arguments))
    assert np.array_equal(second.score("open it", (), tools).verdicts, expected.verdicts)
    assert len(passes) == 1


def test_the_lean_tokenizer_gives_the_librarys_tokens(model_folder):
    serialised = (model_folder / "multilingual" / "tokenizer.json").read_text(encoding="utf-8")
    definition = json.loads(serialised)
    assert LeanUnigram.reads(definition)
    lean, library, chance = LeanUnigram(definition), plain_text_tokenizer(serialised), random.Random(0)
    pieces = [piece for piece, _ in definition["model"]["vocab"]]
    texts = ["", *WORDS, *("".join(chance.choices(WORDS, k=5)) for _ in range(300))]
    texts += ["".join(chance.choices(pieces, k=12)) for _ in range(300)]
    texts += ["".join(chr(chance.randrange(1, 0xD800)) for _ in range(20)) for _ in range(300)]
    for text in texts:
        assert lean.encode(text).ids == library.encode(text).ids, text
        assert lean.encode(text, add_special_tokens=False).ids == library.encode(text, add_special_tokens=False).ids
