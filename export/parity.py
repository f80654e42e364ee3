"""Each export against its adapter in torch, on real rows."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import onnxruntime

from data.formats import Suite, read_suite
from data.installations import installations
from data.mix import Mix, load_mix
from evaluation.readers import Reader, read_all
from evaluation.shortlists import decision_of
from router_mcp.selection.evidence import SHORTLIST
from router_mcp.selection.inputs import NONE
from router_mcp.selection.models.plain import inert, plain_messages
from router_mcp.selection.models.small_model import Scorer
from training.layouts import Plain
from training.packing import Decision

# A broken export of a model that is right by chance loses no accuracy, so changed answers are limited too.
CHANGES_FOR_EACH_POINT = 10


@dataclass(frozen=True)
class Parity:
    rows: int
    torch_accuracy: float
    accuracy: float
    agreement: float

    def holds(self, margin: float) -> bool:
        dropped = round(self.torch_accuracy - self.accuracy, 9)
        return dropped <= margin and 1 - self.agreement <= CHANGES_FOR_EACH_POINT * margin


def parity_rows(data: Path | None, count: int) -> list[Decision]:
    """By default from the corpus's held-out servers. A shortlist is the right tool and its server's others first."""
    suite: Suite = read_suite(data) if data else installations(load_mix(Mix(), None, {"en"}).validation)
    decisions = []
    for row in random.Random(0).sample(suite.rows, min(count, len(suite.rows))):
        keys = sorted(suite.offered(row), key=lambda key: key not in row.right)[:SHORTLIST]
        random.Random(row.id).shuffle(keys)
        right = tuple(key in row.right for key in (*keys, NONE))
        decisions += [replace(decision_of(suite, replace(row, candidates=tuple(keys))), right=right)] if keys else []
    return decisions


def torch_picks(reader: Reader, decisions: Sequence[Decision]) -> list[int]:
    return [reading.order[0] for reading in read_all(reader, decisions, exact=True)]


def runtime_picks(scorer: Scorer, decisions: Sequence[Decision]) -> list[int]:
    scores = (scorer.score(each.request, each.history, each.shortlist) for each in decisions)
    return [int((each.choices + np.append(each.verdicts, 0)).argmax()) for each in scores]


def standard_onnx_picks(file: Path, tokenizer: Any, decisions: Sequence[Decision]) -> list[int]:
    """In the plain layout, since a standard model takes no mask of ours."""
    session, layout = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"]), Plain(tokenizer, 0)
    names = {each.name for each in session.get_inputs()}

    def likelihood(prompt: list[int], answer: list[int]) -> float:
        ids = np.array([prompt + answer[:-1]])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": np.arange(ids.size)[None]}
        logits = session.run(["logits"], {name: inputs[name] for name in names})[0][0, -len(answer) :].astype(float)
        return float((logits[range(len(answer)), answer] - np.logaddexp.reduce(logits, axis=1)).sum())

    picks = []
    for each in decisions:
        prompt = layout.prompt(plain_messages(each.request, each.history, each.shortlist))
        answers = map(layout.answer, (*(inert(tool.name) for tool in each.shortlist), NONE))
        picks.append(int(np.argmax([likelihood(prompt, answer) for answer in answers])))
    return picks


def compare(decisions: Sequence[Decision], expected: Sequence[int], picks: Sequence[int]) -> Parity:
    def accuracy(places: Sequence[int]) -> float:
        return fmean(decision.right[place] for decision, place in zip(decisions, places, strict=True))

    agreement = fmean(ours == theirs for ours, theirs in zip(picks, expected, strict=True))
    return Parity(len(decisions), accuracy(expected), accuracy(picks), agreement)
