"""Convert a chat model to the router's quick 8-bit runtime: python -m evaluation.quantise MODEL --out DIR"""

import argparse
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from data.servers import read_corpus
from evaluation.chat_models import open_torch_model
from evaluation.onnx_reader import MOST_TOKENS
from router_mcp.errors import run_command
from router_mcp.release.convert.decoder import write_decoder
from router_mcp.release.convert.weights import Weights
from router_mcp.selection.models.interface import Floats
from router_mcp.selection.models.plain import plain_messages
from router_mcp.state import check_new, partial_folder
from training.activations import measure_inputs

SAMPLE_TOOLS, SAMPLE_REQUESTS = 4, 6
# A model attends to these when it has nothing to attend to, and their activations are unlike any others.
FIRST_TOKENS = 8


class _Loaded(Weights):
    def __init__(self, tensors: Mapping[str, Floats]) -> None:
        self._tensors, self.names = tensors, sorted(tensors)

    def __getitem__(self, name: str) -> Floats:
        return self._tensors[name]


def _sample() -> list[dict[str, str]]:
    """Some tools and requests of the training corpus, whose activations guide the rounding."""
    corpus = read_corpus()
    tools = [next(iter(server.tools.values())) for server in corpus[:: len(corpus) // SAMPLE_TOOLS]]
    requests = [row.request for server in corpus for row in server.rows]
    return plain_messages(" ".join(requests[:: len(requests) // SAMPLE_REQUESTS]), (), tools)


@torch.no_grad()
def quantise(source: str, out: Path) -> None:
    check_new(out)
    opened = open_torch_model(source)
    model = opened.model.to("cpu", torch.float32)
    statistics = measure_inputs(model, FIRST_TOKENS)
    model(torch.tensor([opened.layout.prompt(_sample())]), logits_to_keep=1)
    tensors = {name: value.numpy() for name, value in model.state_dict().items()}
    with partial_folder(out) as partial:
        write_decoder(model.config.to_dict(), _Loaded(tensors | statistics), partial, MOST_TOKENS)
        opened.tokenizer.save_pretrained(partial)
        model.config.save_pretrained(partial)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.quantise", description=__doc__)
    parser.add_argument("model", metavar="MODEL", help="a Hub id, or a model's, adapter's or run's folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: quantise(arguments.model, arguments.out))


if __name__ == "__main__":
    sys.exit(main())
