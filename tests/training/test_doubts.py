from types import SimpleNamespace

import torch

from data.formats import Row
from router_mcp import Tool
from training.doubts import Doubts
from training.encoder_model import Encoded
from training.lessons import Lesson

WORDS = ["apple", "pear", "plum", "shell", "boat"]


class Words:
    """An encoder for which texts are as alike as the listed words that they share."""

    prompt = SimpleNamespace(tool=lambda tool: tool.name, request=lambda request, history: request)

    def __call__(self, texts):
        whole = torch.nn.functional.normalize(torch.tensor([[float(w in text) for w in WORDS] for text in texts]))
        return Encoded(whole, whole[:, None], torch.ones(len(texts), 1))


def decisions(rows, general=()):
    fruit = Lesson("fruit", "", {name: Tool(name) for name in WORDS[:4]}, rows)
    boats = Lesson("boats", "", {"boat": Tool("boat")}, [Row("b", "boat", "boat")])
    return Doubts(Words(), [fruit, boats], general, seed=0).decisions(0)


def test_the_rows_that_leave_a_doubt_are_kept_with_the_tools_that_it_is_about():
    rows = [Row(f"{text}{at}", text, "pear") for text in ("pear", "apple or pear") for at in range(100)]
    kept = decisions(rows)
    unsure = [each for each in kept if each.request == "apple or pear"]
    assert len([each for each in kept if each.request == "pear"]) < 20 < 75 < len(unsure)
    assert sum({tool.name for tool in each.shortlist} == {"apple", "pear"} for each in unsure) > 70
    for each in unsure:
        names = [tool.name for tool in each.shortlist]
        assert each.right == (*(name == "pear" for name in names), "pear" not in names)


def test_none_is_never_taught_by_taking_a_tool_away_from_beside_one_that_runs_anything():
    rows = [Row(str(at), "pear, plum, apple or shell", "pear") for at in range(300)]

    def beside_none(general):
        return {tool.name for each in decisions(rows, general) if each.right[-1] for tool in each.shortlist}

    assert "shell" in beside_none(())
    assert "shell" not in beside_none({"shell"})
    assert "plum" in beside_none({"shell"})
