"""The models of one release, ready to use."""

import threading
from collections.abc import Callable

from router_mcp.selection.language import Language
from router_mcp.selection.models.encoder import Encoder
from router_mcp.selection.models.small_model import Scorer


class Models:
    """Both encoders share one vector space. The multilingual one is large, so it is loaded on first need."""

    def __init__(self, encoder: Encoder, small_model: Scorer, multilingual: Callable[[], Encoder] | None) -> None:
        self.small_model = small_model
        self._encoder, self._load_multilingual = encoder, multilingual
        self._multilingual: Encoder | None = None
        self._lock = threading.Lock()

    @property
    def is_multilingual(self) -> bool:
        return self._load_multilingual is not None

    def reads(self, language: Language) -> bool:
        """Whatever the calibration. Further languages need one that was fitted for them."""
        return language == "en" or (language == "zh" and self.is_multilingual)

    def is_loaded(self, language: Language) -> bool:
        return language == "en" or self._load_multilingual is None or self._multilingual is not None

    def encoder(self, language: Language) -> Encoder:
        if language == "en" or self._load_multilingual is None:
            return self._encoder
        with self._lock:
            self._multilingual = self._multilingual or self._load_multilingual()
            return self._multilingual
