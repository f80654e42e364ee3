"""The mean and spread of what goes into each of the small model's matrices, which guide their quantisation."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import PeftModel

from data.servers import read_corpus
from training.methods import load_block_model
from training.packing import Decision, pack, read_pack

SAMPLE_SERVERS = 24
# The other matrices share their input with one of these.
MEASURED = ("q_proj", "o_proj", "gate_proj", "down_proj")


def measure_inputs(model: Any, skipped_tokens: int) -> dict[str, np.ndarray]:
    """The model's next pass fills the result."""
    statistics = {}

    def measure(name: str, module: Any, inputs: tuple[torch.Tensor]) -> None:
        values = inputs[0][0, skipped_tokens:]
        statistics[f"{name}.weight.input"] = torch.stack([values.mean(dim=0), values.std(dim=0)]).numpy()

    for name, module in model.named_modules():
        if name.endswith(MEASURED):
            module.register_forward_pre_hook(partial(measure, name))
    return statistics


@torch.no_grad()
def input_statistics(base: str, adapter: Path) -> dict[str, np.ndarray]:
    model, prompt = load_block_model(base)
    model = PeftModel.from_pretrained(model, adapter).merge_and_unload()
    servers, decisions = read_corpus(), []
    for server in servers[:: max(1, len(servers) // SAMPLE_SERVERS)]:
        if rows := [row for row in server.rows if row.lang == "en"]:
            shortlist = tuple(server.tools.values())[:3]
            decisions += [Decision(row.request, row.history, shortlist, ()) for row in (rows[0], rows[len(rows) // 2])]
    # The prefix is left out: the first token's activations are hundreds of times larger than any other's.
    statistics = measure_inputs(model, len(prompt.prefix))
    read_pack(model, model.get_output_embeddings().weight, prompt, pack(prompt, decisions))
    return statistics
