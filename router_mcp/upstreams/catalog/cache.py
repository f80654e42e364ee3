"""What each upstream offered last time, so that a new router can answer before any of them has started."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import pydantic_core

from router_mcp.config.entries import ServerEntry
from router_mcp.state import cache_folder, write_atomically
from router_mcp.upstreams.listing import Listing

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Offer:
    """`listings` is keyed by `Kind.field`, and lacks the lists that were never seen."""

    listings: dict[str, Listing] = field(default_factory=dict)
    instructions: str = ""
    modern: bool | None = None


def load_offer(entry: ServerEntry) -> Offer:
    """A missing, damaged or foreign file is an empty offer: it will be written anew."""
    try:
        header, _, body = _path(entry).read_bytes().partition(b"\n")
    except OSError:
        return Offer()
    if header != _header(body):
        return Offer()
    stored = pydantic_core.from_json(body)
    listings = {name: Listing(**listing) for name, listing in stored["listings"].items()}
    return Offer(listings, stored["instructions"], stored["modern"])


def save_offer(entry: ServerEntry, offer: Offer) -> None:
    body = pydantic_core.to_json(offer)
    write_atomically(_path(entry), _header(body) + b"\n" + body)


def _header(body: bytes) -> bytes:
    return pydantic_core.to_json({"version": FORMAT_VERSION, "sha256": hashlib.sha256(body).hexdigest()})


def _path(entry: ServerEntry) -> Path:
    return cache_folder() / "catalogs" / f"{entry.digest(with_credentials=True)}.jsonl"
