import random

import numpy as np

from router_mcp.selection.models import block_store
from router_mcp.selection.models.prompt import BLOCK_TOKENS, Block


def test_a_block_comes_back_whole_or_not_at_all(monkeypatch):
    monkeypatch.setattr(block_store, "MOST_BLOCKS", 5)
    store, chance, hits = block_store.BlockStore(), random.Random(0), 0
    lengths = [1, BLOCK_TOKENS, *(chance.randint(1, BLOCK_TOKENS) for _ in range(8))]
    for at in chance.choices(range(10), k=300):
        block, memory = Block((at,) * lengths[at], ()), np.full((2, 3, lengths[at], 4), at, np.float16)
        if (found := store.get(block)) is None:
            store.put(block, memory)
        else:
            hits += 1
            assert np.array_equal(found, memory)
    assert 100 < hits < 200
