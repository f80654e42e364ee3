"""What one upstream is known to offer. It is cached, so that a new router can answer before the server has started."""

import asyncio
import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
import pydantic_core

from router_mcp.config.entries import ServerEntry
from router_mcp.state import cache_folder, write_atomically
from router_mcp.upstreams.approvals import Approvals, Unrecorded, find_changes, review
from router_mcp.upstreams.catalog.definitions import TOOLS, Kind, Listing
from router_mcp.upstreams.connection import Connection
from router_mcp.upstreams.context import Context
from router_mcp.upstreams.transports.chatter import server_log

FORMAT_VERSION = 1

_MAX_INSTRUCTION_CHARS = 20_000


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


class Inventory:
    def __init__(self, entry: ServerEntry, context: Context) -> None:
        self._entry = entry
        self._context = context
        self._log = server_log(entry.key)
        self._storing = asyncio.Lock()
        self._unsaved: Approvals | None = None
        self.offer = load_offer(entry) if entry.target else Offer()
        self.changed_tools = find_changes(entry, self.listing(TOOLS)) if self.knows(TOOLS) else frozenset()

    def knows(self, kind: Kind) -> bool:
        return kind.field in self.offer.listings

    def listing(self, kind: Kind) -> Listing:
        return self.offer.listings.get(kind.field) or Listing()

    async def update(self, connection: Connection, kind: Kind, listing: Listing | None) -> bool:
        """Take a fresh list, or keep the last one if there is none. Returns whether the offer changed."""
        async with self._storing:
            listing = listing or self.listing(kind)
            changed_tools = await self._review(listing) if kind is TOOLS else self.changed_tools
            offer = replace(
                self.offer,
                listings={**self.offer.listings, kind.field: listing},
                instructions=connection.instructions[:_MAX_INSTRUCTION_CHARS],
                modern=connection.modern,
            )
            if (offer, changed_tools) == (self.offer, self.changed_tools):
                return False
            for warning in listing.warnings:
                self._log.warning("%s", warning)
            for name in sorted(changed_tools - self.changed_tools)[:20]:
                self._log.warning("the definition of %r has changed; review it with `router-mcp approve`", name)
            try:
                await anyio.to_thread.run_sync(save_offer, self._entry, offer)
            except OSError as error:
                self._log.warning("its catalog can't be cached (%s); the next start will wait for it", error)
            self.offer, self.changed_tools = offer, changed_tools
            self._context.on_offer_changed()
            return True

    async def reread_approvals(self) -> None:
        if not (self.changed_tools or self._unsaved):
            return
        async with self._storing:
            if self._unsaved:
                changed_tools = await self._review(self.listing(TOOLS))
            else:
                changed_tools = await anyio.to_thread.run_sync(find_changes, self._entry, self.listing(TOOLS))
            if changed_tools != self.changed_tools:
                self.changed_tools = changed_tools
                self._context.on_offer_changed()

    async def _review(self, tools: Listing) -> frozenset[str]:
        # While changes are held, so are new tools: a new name would otherwise be a way round.
        trust_new = not self._context.options.hold_changed_tools
        try:
            changed = await anyio.to_thread.run_sync(
                lambda: review(self._entry, tools, trust_new=trust_new, unsaved=self._unsaved)
            )
        except Unrecorded as error:
            if not self._unsaved:
                self._log.warning("its tools can't be recorded (%s); check the state folder's space and rights", error)
            self._unsaved = error.record
            return error.record.unapproved(tools)
        self._unsaved = None
        return changed
