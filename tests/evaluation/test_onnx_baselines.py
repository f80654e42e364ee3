import json
from unittest import mock

import pytest
import torch
import transformers as hf

from data.formats import read_suite
from evaluation import baselines, report
from evaluation.onnx_reader import OnnxReader
from evaluation.onnx_worker import Question, Setup, Worker
from evaluation.readers import offered_names
from evaluation.resuming import read_kept
from evaluation.shortlists import decision_of
from router_mcp.selection.models.plain import plain_messages
from training.layouts import Plain

# What 8 bits may move a log-likelihood by.
ROUNDING = 0.1
TOOLS = [{"name": name, "description": f"It can {name}."} for name in ("play_a_song", "rain", "mail", "light")]
ROWS = [("will it rain?", TOOLS), ("play it", TOOLS[:1]), ("hello", []), ("mail", TOOLS[::-1]), ("sing", TOOLS[:2])]


@torch.no_grad()
def test_the_runtime_answers_as_torch_does_and_goes_on_where_it_stopped(tiny_hub, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(report, "plots", mock.Mock())
    rows = ({"user_request": request, "available_tools": tools, "answer": "none"} for request, tools in ROWS)
    (data := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    base, suite = str(tiny_hub.base("llama")), read_suite(data)

    def run(*models):
        named = [part for model in models for part in ("--model", model)]
        assert baselines.main([str(data), *named, "--backend", "onnx", "--out", str(tmp_path / "out")]) == 0
        return capsys.readouterr()

    first = run(base, str(tiny_hub.base("bert")))
    assert "Expect less than a minute" in first.err and "use --backend torch" in first.out
    [record] = tmp_path.glob("out/*/onnx/*.jsonl")
    record.write_bytes(record.read_bytes()[:-9])
    assert "1 of 4 rows are left" in run(base).err

    model = hf.AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
    layout = Plain(tokenizer := hf.AutoTokenizer.from_pretrained(base), 4_096)

    def chances(prompt, answer):
        logits = model(torch.tensor([prompt + answer[:-1]]), logits_to_keep=len(answer)).logits[0].log_softmax(dim=1)
        return logits[range(len(answer)), answer], logits.max(dim=1).values

    scored, generated = (
        list(map(json.loads, (record.parent / mode / "rows/predictions.jsonl").read_bytes().splitlines()))
        for mode in ("score", "generate")
    )
    decisions = {at: decision_of(suite, row) for at, row in enumerate(suite.rows) if row.candidates}
    prompts = {at: layout.prompt(plain_messages(each.request, (), each.shortlist)) for at, each in decisions.items()}
    for at, (likelihoods, reply, *_) in zip(sorted(prompts, key=prompts.get), read_kept(record).values(), strict=True):
        prompt, names = prompts[at], offered_names(decisions[at])
        expected = [chances(prompt, layout.answer(name))[0].sum().item() for name in names]
        assert likelihoods == pytest.approx(expected, abs=ROUNDING)
        assert scored[at]["selected"] == names[likelihoods.index(max(likelihoods))]
        written, best = chances(prompt, reply)
        assert written.tolist() == pytest.approx(best.tolist(), abs=ROUNDING)
        assert generated[at]["text"] == tokenizer.decode(reply, skip_special_tokens=True).strip()
    assert len({row["selected"] for row in scored}) > 1
    assert scored[2]["selected"] == generated[2]["selected"] == "none"


def test_a_reply_goes_on_only_while_it_can_become_an_answer(quantised_llama):
    reader, prompt, reply = OnnxReader(quantised_llama), list(range(100, 130)), []
    while len(reply) < 4:
        reply.append(int(reader.next_logits(prompt + reply).argmax()))
    worker = Worker(Setup(str(quantised_llama), prompt[:5], stops=[2]))

    def written(*answers):
        return worker.answer(Question(prompt, [[*each, 2] for each in answers], 9), timed=False).reply

    assert written([500]) == reply[:1]
    assert written([500], reply[:3]) == reply
