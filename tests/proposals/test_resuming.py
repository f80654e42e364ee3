import json

from evaluation.proposals.__main__ import main
from evaluation.resuming import fingerprint


def test_an_interrupted_scoring_asks_only_for_the_replies_that_it_lacks(http_server, tmp_path):
    asked = []

    def answer(request):
        asked.append(json.loads(request.body)["messages"][-1]["content"])
        reply = {"choices": [{"message": {"content": "<tool>none()</tool>"}}]}
        return 500 if len(asked) == 3 else 200, {}, json.dumps(reply).encode()

    arguments = ["--model", http_server(answer), "--strategy", "direct", "--every", "58", "--out", str(tmp_path)]
    assert (main(arguments), main(arguments)) == (1, 0)
    assert (len(asked), len(set(asked))) == (5, 4)
    assert len((tmp_path / "direct.jsonl").read_bytes().splitlines()) == 4
    # The address may serve another model by now.
    assert (main(arguments), len(asked)) == (0, 9)


def test_a_run_that_is_trained_again_is_another_model(tmp_path):
    (weights := tmp_path / "adapter" / "adapter_model.safetensors").parent.mkdir()
    weights.write_text("old")
    before = fingerprint(str(tmp_path))
    (tmp_path / "scores").mkdir()
    (tmp_path / "scores" / "summary.md").touch()
    assert fingerprint(str(tmp_path)) == before
    weights.write_text("newer")
    assert fingerprint(str(tmp_path)) != before
