"""The shipped 8-bit runtime against the same release in torch, at full precision."""

import numpy as np
import torch

from data.installations import installations
from data.mix import Mix, load_mix
from data.offers import offers
from router_mcp import Router
from router_mcp.release.convert.weights import Weights
from router_mcp.release.download import fetch
from router_mcp.release.manifest import BASE_WEIGHTS, BUNDLED, read_manifest
from router_mcp.selection.models.encoder import Encoder
from router_mcp.selection.models.ensemble import Models
from router_mcp.selection.models.small_model import Scores
from router_mcp.selection.models.vector_store import VectorStore
from training import encoder_model
from training.config import Lora
from training.methods import load_block_model
from training.packing import Decision, pack, read_pack

ROWS = 200


def merge_into(model, part, downloads):
    weights = Weights(fetch(part, BASE_WEIGHTS, downloads, progress=False), BUNDLED / part.adapter)
    for name, parameter in model.named_parameters():
        parameter.data = torch.from_numpy(weights[name.removeprefix("body.")].copy())
    return model.eval()


class TorchEncoder:
    def __init__(self, part, downloads):
        model = encoder_model.Encoder(part.base, Lora(), exact=True)
        model.body = model.body.unload()
        self.model = merge_into(model, part, downloads)

    def encode(self, tokens):
        encoded = self.model([tokens])
        return encoded.whole[0].numpy(), encoded.tokens[0].numpy(), encoded.weights[0].numpy()

    def encode_all(self, texts):
        return [self.encode(tokens) for tokens in texts]


class TorchSmallModel:
    def __init__(self, part, downloads):
        model, self.prompt = load_block_model(part.base)
        self.model = merge_into(model, part, downloads)

    def score(self, request, history, shortlist):
        packed = pack(self.prompt, [Decision(request, history, tuple(shortlist), ())])
        ((choices, verdicts),) = read_pack(self.model, self.model.lm_head.weight, self.prompt, packed)
        return Scores(choices.numpy(), verdicts.numpy())


@torch.no_grad()
def test_the_runtime_picks_what_torch_picks(real_router, tmp_path):
    parts = read_manifest(BUNDLED).parts
    engine = TorchEncoder(parts["encoder"], tmp_path)
    encoder = Encoder(engine, engine.model.prompt, "torch", VectorStore())
    reference = Router(real_router.calibration, Models(encoder, TorchSmallModel(parts["small_model"], tmp_path), None))

    servers = load_mix(Mix(), None, {"en"}).validation
    english = [server for server in servers if all(tool.description.isascii() for tool in server.tools.values())]
    asked = list(offers(installations(english[::4])))
    pairs = [
        [router.select(row.request, tools, row.history) for router in (real_router, reference)]
        for row, tools in asked[:: len(asked) // ROWS][:ROWS]
    ]
    agreement = np.mean([ours.selected_tool == theirs.selected_tool for ours, theirs in pairs])
    print(f"agreement {agreement:.3f}")
    assert len({ours.selected_tool for ours, _ in pairs}) > 40
    assert agreement >= 0.98
