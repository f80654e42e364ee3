import json

import numpy as np
import pytest

from evaluation import quantise
from evaluation.chat_models import RecordedModel, open_chat_model
from router_mcp import InputError, ModelError

CONVERSATIONS = [[{"role": "user", "content": text}] for text in ("Hi", "把音量调到 40, and then tell me a long story")]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A random model in `base`, and a training run with an adapter for it in `run`."""
    import peft
    import torch
    import transformers as hf

    folder = tmp_path_factory.mktemp("chat")
    torch.manual_seed(0)
    tokenizer = hf.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    size = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.5, **size)).save_pretrained(
        folder / "base"
    )
    tokenizer.save_pretrained(folder / "base")
    lora = peft.LoraConfig(r=4, lora_alpha=64, target_modules=["v_proj"], init_lora_weights=False)
    model = hf.AutoModelForCausalLM.from_pretrained(folder / "base")
    peft.get_peft_model(model, lora).save_pretrained(folder / "run" / "adapter")
    return folder


def test_a_batch_gives_the_replies_and_counts_of_single_calls(tiny):
    model = open_chat_model(tiny / "base")
    replies = model.complete_all(CONVERSATIONS, 6)
    assert replies == [model.complete(messages, 6) for messages in CONVERSATIONS]
    assert 0 < replies[0].prompt_tokens < replies[1].prompt_tokens
    assert [reply.completion_tokens for reply in replies] == [6, 6]


def test_an_adapter_is_applied_however_it_is_named(tiny):
    ways = [(tiny / "base",), (tiny / "base", tiny / "run"), (tiny / "run",), (tiny / "run" / "adapter",)]
    plain, *adapted = (open_chat_model(*way).complete(CONVERSATIONS[1], 6).text for way in ways)
    assert len(set(adapted)) == 1
    assert plain not in adapted


def test_a_quantised_run_has_its_adapter_and_forgets_what_a_text_does_not_share(tiny, tmp_path, capsys):
    arguments = [str(tiny / "run"), "--out", str(tmp_path / "run")]
    assert [quantise.main(arguments), quantise.main(arguments)] == [0, 2]
    assert "is never overwritten; give a new --out" in capsys.readouterr().err
    quantised, adapted, plain = map(open_chat_model, (tmp_path / "run", tiny / "run", tiny / "base"))
    long, among = list(range(100, 700)), range(1_000)
    for tokens in (long, [*long, 7], [*long[:20], 8, 9], long[:20], [5]):
        expected = adapted.next_logits(tokens, among)
        ours, without = (np.abs(each.next_logits(tokens, among) - expected).mean() for each in (quantised, plain))
        assert ours < without / 4


@pytest.mark.parametrize("in_eight_bits", [False, True])
def test_even_a_random_model_keeps_to_a_schema(tiny, quantised_llama, in_eight_bits):
    properties = {"room": {"enum": ["客厅", "卧室"]}, "level": {"type": "integer", "minimum": 3, "maximum": 5}}
    schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    model = open_chat_model(quantised_llama if in_eight_bits else tiny / "base")
    bound, free = model.complete_all(CONVERSATIONS, 40, [schema, None])
    assert json.loads(bound.text)["room"] in ("客厅", "卧室")
    assert json.loads(bound.text)["level"] in (3, 4, 5)
    assert free == model.complete(CONVERSATIONS[1], 40)


def test_an_endpoint_is_asked_once_for_a_recorded_reply(http_server, tmp_path, monkeypatch):
    seen = []

    def echo(request):
        seen.append((request.headers["Authorization"], (body := json.loads(request.body))["model"]))
        reply = {"choices": [{"message": body["messages"][0]}], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}
        return 200, {}, json.dumps(reply).encode()

    monkeypatch.setenv("ROUTER_MCP_API_KEY", "sesame")
    model, file = open_chat_model(f"{http_server(echo)}/v1#big", batch_size=2), tmp_path / "replies.jsonl"
    for _ in range(2):
        replies = RecordedModel(model, file).complete_all(CONVERSATIONS, 6)
        assert [reply.text for reply in replies] == [messages[0]["content"] for messages in CONVERSATIONS]
        assert (replies[0].prompt_tokens, replies[0].completion_tokens) == (7, 2)
        file.write_text(file.read_text() + '\n["cut sho')
    assert seen == [("Bearer sesame", "big")] * 2


def test_what_cannot_be_opened_is_explained(http_server, tiny, tmp_path):
    with pytest.raises(InputError, match="give a model's, adapter's or run's folder"):
        open_chat_model(tmp_path)
    with pytest.raises(InputError, match="no adapter_config"):
        open_chat_model(tiny / "base", tmp_path)
    with pytest.raises(ModelError, match="HTTP 404"):
        open_chat_model(http_server(lambda request: (404, {}, b""))).complete(CONVERSATIONS[0], 1)
