"""The encoder in torch. `router_mcp.selection.models.encoder` computes the same from the exported weights."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from peft.helpers import disable_input_dtype_casting
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.functional import normalize, pad
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, AutoTokenizer

from router_mcp.errors import InputError
from router_mcp.selection.models.prompt import EncoderPrompt, plain_text_tokenizer
from router_mcp.state import write_atomically
from training.config import Lora
from training.loop import fast_bfloat16, mixed_precision
from training.lower_layers import LowerLayers
from training.runs import ENCODER_WEIGHTS
from training.starting_points import StartingPoint
from training.upper_layers import upper_states

TOKEN_WIDTH = 128
# Texts of like length go through together: the most tokens in a batch, and its shortest text against its longest.
# On a CPU padding costs as much as text; on a GPU a further batch costs more than any padding.
CPU_BATCH, GPU_BATCH = (640, 0.8), (65_536, 0.3)
# Above frozen layers nothing is padded, and this is only what the processor's caches hold well.
PACKED_BATCH = (1_024, 0.0)


@dataclass(frozen=True)
class Encoded:
    whole: Tensor  # [text, width]
    tokens: Tensor  # [text, token, TOKEN_WIDTH], zero at padding
    weights: Tensor  # [text, token]; how much each token matters in a request, summing to 1

    def __getitem__(self, index: Tensor | slice | list[int]) -> "Encoded":
        weights = self.weights[index]
        longest = int((weights > 0).any(dim=0).nonzero().max()) + 1
        return Encoded(self.whole[index], self.tokens[:, :longest][index], weights[:, :longest])


def join(parts: Sequence[Encoded]) -> Encoded:
    longest = max(part.weights.shape[1] for part in parts)
    return Encoded(
        torch.cat([part.whole for part in parts]),
        torch.cat([pad(part.tokens, (0, 0, 0, longest - part.tokens.shape[1])) for part in parts]),
        torch.cat([pad(part.weights, (0, longest - part.weights.shape[1])) for part in parts]),
    )


def similarities(requests: Encoded, tools: Encoded) -> tuple[Tensor, Tensor]:
    """[request, tool] twice: of the whole texts, and of each request token with its best match in the tool."""
    used = requests.weights > 0
    best = torch.einsum("qd,tld->qtl", requests.tokens[used], tools.tokens).max(dim=2).values.clamp(min=0)
    by_token = best.new_zeros(len(used), len(tools.whole))
    by_token = by_token.index_add(0, used.nonzero()[:, 0], best * requests.weights[used][:, None])
    return requests.whole @ tools.whole.T, by_token


class Encoder(nn.Module):
    """A sentence encoder with LoRA, giving one vector for a text and one for each of its tokens."""

    def __init__(
        self, base: str, lora: Lora, width: int | None = None, *, exact: bool = False, revision: str | None = None
    ) -> None:
        """`exact` computes in float32 even where bfloat16 is faster."""
        super().__init__()
        self._rounded = not exact and fast_bfloat16()
        self._lower: LowerLayers | None = None
        config = AutoConfig.from_pretrained(
            base, revision=revision, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
        body = AutoModel.from_pretrained(base, revision=revision, config=config, add_pooling_layer=False)
        targets = [
            name
            for name, module in body.named_modules()
            if isinstance(module, nn.Linear) and int(name.split(".")[2]) >= lora.first_layer
        ]
        for name in targets if self._rounded else ():
            # Autocast would otherwise round these frozen weights again in every pass.
            body.get_submodule(name).to(torch.bfloat16)
        adapter = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules=targets)
        self.body = get_peft_model(body, adapter)
        self.padding = config.pad_token_id
        self.prompt = EncoderPrompt(
            plain_text_tokenizer(AutoTokenizer.from_pretrained(base, revision=revision).backend_tokenizer.to_str())
        )
        self.whole = nn.Linear(config.hidden_size, width or config.hidden_size, bias=False)
        self.token = nn.Linear(config.hidden_size, TOKEN_WIDTH, bias=False)
        self.weight = nn.Linear(config.hidden_size, 1, bias=False)
        # The heads start as the pretrained model's own mean pooling.
        nn.init.eye_(self.whole.weight)
        nn.init.orthogonal_(self.token.weight)
        nn.init.zeros_(self.weight.weight)

    @classmethod
    def starting_from(cls, start: StartingPoint) -> "Encoder":
        model = cls(start.base, start.lora, len(start.tensors["whole.weight"]), revision=start.revision)
        model.load_state_dict(start.tensors, strict=False)
        return model

    @torch.no_grad()
    def freeze(self, count: int, folder: Path) -> None:
        """Keep the lowest `count` layers as they are, and remember in `folder` what they make of each text."""
        body = self.body.get_base_model()
        if count > len(body.encoder.layer):
            raise InputError(f"the model has only {len(body.encoder.layer)} layers; lower `frozen_layers` from {count}")
        weights = {name.replace(".base_layer", ""): value.float().cpu() for name, value in body.state_dict().items()}
        digest = hashlib.sha256(f"{body.name_or_path} {count}".encode())
        for name, module in body.encoder.layer[:count].named_modules(prefix="encoder.layer"):
            if isinstance(module, LoraLayer):
                change = module.get_delta_weight("default").float().cpu()
                weights[f"{name}.weight"] = weights[f"{name}.weight"] + change
                # A release stores 16 bits, and it is the same model as the run that it was made from.
                for matrix in (module.lora_A["default"], module.lora_B["default"]):
                    digest.update(matrix.weight.half().cpu().numpy().tobytes())
        arrays = {name: value.numpy() for name, value in weights.items()}
        arrays |= {f"{name}.weight": getattr(self, name).weight.cpu().numpy() for name in ("whole", "token", "weight")}
        self._lower = LowerLayers(body.config.to_dict(), arrays, count, digest.hexdigest(), folder)

    def forward(self, texts: Sequence[list[int]]) -> Encoded:
        order = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
        parts, start = [], 0
        most_tokens, shortest = GPU_BATCH if self.token.weight.is_cuda else CPU_BATCH
        if self._lower:
            most_tokens, shortest = PACKED_BATCH
        while start < len(order):
            longest = len(texts[order[start]])
            batch = [texts[index] for index in order[start : start + max(1, most_tokens // longest)]]
            batch = [text for text in batch if len(text) >= shortest * longest - 1]
            parts.append(self._encode(batch))
            start += len(batch)
        return join(parts)[torch.tensor(order).argsort()]

    def states(self, texts: list[list[int]]) -> tuple[Tensor, Tensor]:
        """The last layer, [text, token, width], and which tokens are no padding."""
        device, longest = self.token.weight.device, max(map(len, texts))
        lengths = [len(text) for text in texts]
        present = (torch.arange(longest) < torch.tensor(lengths)[:, None]).to(device)
        with mixed_precision(self._rounded), disable_input_dtype_casting(self.body):
            if self._lower:
                lower = self._lower.states(texts).to(device)
                packed = upper_states(self.body.get_base_model(), self._lower.count, lower, lengths)
                return pad_sequence(list(packed.float().split(lengths)), batch_first=True), present
            ids = torch.tensor([text + [self.padding] * (longest - len(text)) for text in texts], device=device)
            return self.body(input_ids=ids, attention_mask=present.long()).last_hidden_state.float(), present

    def _encode(self, texts: list[list[int]]) -> Encoded:
        states, present = self.states(texts)
        weights = self.weight(states)[..., 0].masked_fill(~present, -torch.inf).softmax(dim=1)
        whole = self.whole((states * weights[..., None]).sum(dim=1))
        return Encoded(normalize(whole, dim=-1), normalize(self.token(states), dim=-1) * present[..., None], weights)

    def trained(self) -> dict[str, Tensor]:
        return {name: value.detach().contiguous() for name, value in self.named_parameters() if value.requires_grad}

    def save(self, folder: Path) -> None:
        write_atomically(folder / ENCODER_WEIGHTS, save(self.trained()), mode=0o644)

    def restore(self, folder: Path) -> None:
        self.load_state_dict(load_file(folder / ENCODER_WEIGHTS), strict=False)
