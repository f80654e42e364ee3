import random

import numpy as np
import pytest

from router_mcp.selection.models import block_store
from router_mcp.selection.models.block_store import BlockStore
from router_mcp.selection.models.prompt import BLOCK_TOKENS, Block


def block_and_memory(number, length=3):
    return Block((number,) * length, ()), np.full((2, 3, length, 4), number, np.float16)


def files(home):
    return sorted((home / "cache" / block_store.FOLDER).iterdir())


def test_a_block_comes_back_whole_or_not_at_all(monkeypatch, home):
    monkeypatch.setattr(block_store, "MOST_BLOCKS", 5)
    store, chance, hits = BlockStore(), random.Random(0), 0
    lengths = [1, BLOCK_TOKENS, *(chance.randint(1, BLOCK_TOKENS) for _ in range(8))]
    for at in chance.choices(range(10), k=300):
        block, memory = block_and_memory(at, lengths[at])
        if (found := store.get(block)) is None:
            store.put(block, memory)
        else:
            hits += 1
            assert np.array_equal(found, memory)
    assert 100 < hits < 200
    assert len(files(home)) == 5


def test_only_stores_of_the_same_model_share_blocks():
    block, memory = block_and_memory(1)
    BlockStore(b"model").put(block, memory)
    assert np.array_equal(BlockStore(b"model").get(block), memory)
    assert BlockStore(b"another").get(block) is None
    assert BlockStore().get(block) is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[:-2],
        lambda own, other: own[:-1] + b"\1",
        lambda own, other: other,
    ],
)
def test_a_damaged_or_foreign_file_is_written_again(home, damage):
    store, (block, memory) = BlockStore(), block_and_memory(1)
    store.put(block, memory)
    (own,) = files(home)
    store.put(*block_and_memory(2))
    (other,) = set(files(home)) - {own}
    own.write_bytes(damage(own.read_bytes(), other.read_bytes()))
    assert store.get(block) is None
    store.put(block, memory)
    assert np.array_equal(store.get(block), memory)


def test_reading_ahead_stops_when_its_share_is_used_or_nothing_can_be_kept(monkeypatch, home):
    monkeypatch.setattr(block_store, "MOST_READ_AHEAD", 2)
    store, room = BlockStore(), []
    for number in (1, 1, 2):
        store.put(*block_and_memory(number))
        room.append(store.has_room)
    assert room == [True, True, False]

    (home / "a file").touch()
    monkeypatch.setenv("ROUTER_MCP_HOME", str(home / "a file"))
    (store := BlockStore()).put(*block_and_memory(1))
    assert not store.has_room
