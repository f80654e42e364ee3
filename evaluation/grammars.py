"""Which tokens a JSON schema allows next."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from router_mcp.engines.chat import Schema
from router_mcp.errors import InputError

# Free whitespace would let a small model fill its whole budget with line breaks.
_STYLE: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class Grammars:
    """`size` is that of the model's output layer, which may have more rows than the tokenizer has tokens."""

    def __init__(self, tokenizer: Any, size: int, stops: Sequence[int]) -> None:
        self._tokenizer, self._size, self._stops = tokenizer, size, list(stops)

    @cached_property
    def _vocabulary(self) -> Any:
        from llguidance import hf

        return hf.from_tokenizer(self._tokenizer, self._size, self._stops)

    def matcher(self, schema: Schema) -> Any:
        from llguidance import LLMatcher

        grammar = LLMatcher.grammar_from_json_schema(json.dumps(schema), overrides=_STYLE)
        if (matcher := LLMatcher(self._vocabulary, grammar, log_level=0)).is_error():
            raise InputError(f"can't decode under this schema: {matcher.get_error().splitlines()[0]}")
        return matcher

    def allowed(self, matcher: Any) -> NDArray[np.bool_]:
        return np.frombuffer(matcher.compute_logit_bias(), np.uint8)[: self._size].astype(bool)
