"""What the writers of decoders need to know from a Llama's, a Qwen's or SmolLM3's config.json."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from router_mcp.errors import ModelError
from router_mcp.selection.models.interface import Floats

FAMILIES = ("llama", "qwen2", "qwen3", "smollm3")


@dataclass(frozen=True)
class Architecture:
    family: str
    layers: int
    hidden: int
    intermediate: int
    heads: int
    groups: int
    width: int
    epsilon: float
    context: int
    tied: bool
    rope: dict[str, Any]
    layers_without_rope: tuple[int, ...] = ()

    @classmethod
    def of(cls, config: dict[str, Any]) -> "Architecture":
        if (family := config.get("model_type")) not in FAMILIES:
            raise ModelError(f"a {family!r} model can't be exported; train on a Llama, a Qwen2, a Qwen3 or SmolLM3")
        # transformers 5 keeps in one object what older versions keep in two places.
        rope = {"rope_theta": config.get("rope_theta", 10_000.0)}
        rope |= config.get("rope_parameters") or config.get("rope_scaling") or {}
        if (kind := rope.get("rope_type", rope.get("type", "default"))) not in ("default", "llama3"):
            raise ModelError(f"RoPE of the kind {kind!r} can't be exported; use the model's config without it")
        heads = config["num_attention_heads"]
        return cls(
            family=family,
            layers=config["num_hidden_layers"],
            hidden=config["hidden_size"],
            intermediate=config["intermediate_size"],
            heads=heads,
            groups=config.get("num_key_value_heads") or heads,
            width=config.get("head_dim") or config["hidden_size"] // heads,
            epsilon=config["rms_norm_eps"],
            context=config["max_position_embeddings"],
            tied=bool(config.get("tie_word_embeddings")),
            rope=rope,
            # Despite its name, the list has a 1 for each layer that does use RoPE.
            layers_without_rope=tuple(at for at, uses in enumerate(config.get("no_rope_layers") or ()) if not uses),
        )

    @property
    def frequencies(self) -> NDArray[np.float64]:
        return float(self.rope["rope_theta"]) ** (-np.arange(0, self.width, 2) / self.width)

    @property
    def slowing(self) -> Floats | None:
        """Llama 3 divides its low frequencies by a factor, and blends that in over the middle ones."""
        if self.rope.get("rope_type") != "llama3":
            return None
        turns = self.rope["original_max_position_embeddings"] * self.frequencies / (2 * np.pi)
        low, high = self.rope["low_freq_factor"], self.rope["high_freq_factor"]
        kept = np.clip((turns - low) / (high - low), 0, 1)
        return np.asarray(1 / ((1 - kept) / self.rope["factor"] + kept), np.float32)
