import numpy as np
import pytest

from data.formats import Row
from router_mcp import Tool
from router_mcp.selection.calibration import probabilities
from router_mcp.selection.evidence import Evidence, Query
from training.calibrate import Sample, fit

WEIGHTS = {"none": 3.0, "whole": 5.0, "facet_keywords": 4.0, "general": 1.0}
TOOLS = [Tool("run", "Execute a shell command."), Tool("read"), Tool("write")]


def test_the_fit_finds_the_weights_with_which_serving_would_give_the_answers():
    chance, samples = np.random.default_rng(0), []
    for at in range(3_000):
        tools = TOOLS[: chance.integers(1, 4)]
        whole, facet_keywords = chance.random((2, len(tools)), np.float32)
        zeros, query = np.zeros_like(whole), Query("x", (), "en", np.arange(len(tools)), set())
        evidence = Evidence("joined", query, tools, zeros, zeros, whole, zeros, facet_keywords=facet_keywords)
        answer = chance.choice([*(tool.name for tool in tools), "none"], p=probabilities(evidence, WEIGHTS))
        samples.append(Sample(Row(str(at), "x", str(answer)), evidence))
    assert fit(samples, WEIGHTS) == pytest.approx(WEIGHTS, abs=0.45)
