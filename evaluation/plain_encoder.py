"""A sentence encoder as downloaded, used as most tool searches use one: the five nearest tools, and never `none`."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from data.formats import Suite
from data.metrics import Prediction
from router_mcp.selection.inputs import NONE
from router_mcp.selection.result import MAX_CANDIDATES, json_length
from router_mcp.selection.text import tool_text

# What sentence-transformers reads with all-mpnet-base-v2.
MOST_TOKENS = 384


@torch.no_grad()
def _vectors(base: str, texts: Sequence[str]) -> Tensor:
    tokenizer, model = AutoTokenizer.from_pretrained(base), AutoModel.from_pretrained(base)
    inputs = (tokenizer(text, truncation=True, max_length=MOST_TOKENS, return_tensors="pt") for text in texts)
    return normalize(torch.cat([model(**each).last_hidden_state.mean(dim=1) for each in inputs]))


def plain_encoder_predictions(suite: Suite, base: str) -> list[Prediction]:
    vectors = _vectors(base, [*map(tool_text, suite.tools.values()), *(row.request for row in suite.rows)])
    tools, requests = vectors[: len(suite.tools)], vectors[len(suite.tools) :]
    predictions = []
    for row, request in zip(suite.rows, requests, strict=True):
        similarity = dict(zip(suite.tools, (tools @ request).tolist(), strict=True))
        nearest = tuple(sorted(suite.offered(row), key=lambda key: -similarity[key])[:MAX_CANDIDATES])
        size = json_length([[suite.tools[key].description, suite.tools[key].input_schema] for key in nearest])
        predictions.append(Prediction(row, nearest[0] if nearest else NONE, nearest, callable=nearest, characters=size))
    return predictions
