"""Keeps every module and name of an earlier release importable from where it was.

A former module is the very module that took its place, so nothing is loaded twice, and nothing at all until a former
path is imported.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

# "module" for all of a module's names, and "module:name" for one that went elsewhere or was renamed.
MOVES = {
    "bench.machine": "training.machine",
    "data.generation.rows:Record": "data.generation.rows:DatasetRow",
    "evaluation.metrics": "data.metrics",
    "evaluation.offers": "data.offers",
    "export.audit:ALLOWED": "training.audit:ALLOWED",
    "export.audit:HEADER_BYTES": "training.audit:HEADER_BYTES",
    "export.audit:MAX_TEXT_BYTES": "training.audit:MAX_TEXT_BYTES",
    "export.audit:MAX_WEIGHT_BYTES": "training.audit:MAX_WEIGHT_BYTES",
    "export.audit:WEIGHTS": "training.audit:WEIGHTS",
    "export.outputs": "router_mcp.state",
    "export.publish": "training.publish",
    "router_mcp.config.clients": "router_mcp.install.clients",
    "router_mcp.config.editing": "router_mcp.install.editing",
    "router_mcp.config.filters": "router_mcp.config.entries",
    "router_mcp.config.installing": "router_mcp.install.installing",
    "router_mcp.config.own_entry": "router_mcp.install.own_entry",
    "router_mcp.config.registration": "router_mcp.install.registration",
    "router_mcp.config.registration:Record": "router_mcp.install.registration:Receipt",
    "router_mcp.config.uninstalling": "router_mcp.install.uninstalling",
    "router_mcp.corrections:Offer": "router_mcp.corrections:ShownTool",
    "router_mcp.engines.interface": "router_mcp.selection.models.interface",
    "router_mcp.release.architecture": "router_mcp.release.convert.architecture",
    "router_mcp.release.gguf_writer": "router_mcp.release.convert.gguf_writer",
    "router_mcp.release.graphs": "router_mcp.release.convert",
    "router_mcp.release.graphs.builder": "router_mcp.release.convert.builder",
    "router_mcp.release.graphs.decoder": "router_mcp.release.convert.decoder",
    "router_mcp.release.graphs.encoder": "router_mcp.release.convert.encoder",
    "router_mcp.release.weights": "router_mcp.release.convert.weights",
    "router_mcp.selection.background": "router_mcp.background",
    "router_mcp.selection.block_store": "router_mcp.selection.models.block_store",
    "router_mcp.selection.chat": "router_mcp.engines.chat",
    "router_mcp.selection.encoder": "router_mcp.selection.models.encoder",
    "router_mcp.selection.evidence:Route": "router_mcp.selection.evidence:Pipeline",
    "router_mcp.selection.fallback": "router_mcp.fallback",
    "router_mcp.selection.mentions": "router_mcp.selection.request.mentions",
    "router_mcp.selection.models": "router_mcp.selection.models.ensemble",
    "router_mcp.selection.plain": "router_mcp.selection.models.plain",
    "router_mcp.selection.prompt": "router_mcp.selection.models.prompt",
    "router_mcp.selection.router": "router_mcp.router",
    "router_mcp.selection.small_model": "router_mcp.selection.models.small_model",
    "router_mcp.selection.vector_store": "router_mcp.selection.models.vector_store",
    "router_mcp.serving.address": "router_mcp.serving.http.access",
    "router_mcp.serving.audience": "router_mcp.serving.clients",
    "router_mcp.serving.browsing": "router_mcp.serving.tools.browse",
    "router_mcp.serving.clients:channels_of": "router_mcp.protocol.sdk:channels_of",
    "router_mcp.serving.eras": "router_mcp.protocol.eras",
    "router_mcp.serving.guard": "router_mcp.serving.http.access",
    "router_mcp.serving.http": "router_mcp.serving.http.app",
    "router_mcp.serving.learning": "router_mcp.serving.tools.corrections",
    "router_mcp.serving.overview": "router_mcp.serving.tools.definitions",
    "router_mcp.serving.own_tools": "router_mcp.serving.tools.definitions",
    "router_mcp.serving.parking": "router_mcp.serving.relay",
    "router_mcp.serving.proposing": "router_mcp.serving.tools.propose",
    "router_mcp.serving.routes": "router_mcp.serving.http.app",
    "router_mcp.serving.routes:Routes": "router_mcp.serving.http.app:WebApi",
    "router_mcp.serving.run": "router_mcp.serving.app",
    "router_mcp.serving.selecting": "router_mcp.serving.tools.select",
    "router_mcp.serving.tools": "router_mcp.serving.tools.call",
    "router_mcp.serving.tools:Tools": "router_mcp.serving.tools.call:ToolCalls",
    "router_mcp.upstreams.approvals:Record": "router_mcp.upstreams.approvals:Approvals",
    "router_mcp.upstreams.cache": "router_mcp.upstreams.catalog.inventory",
    "router_mcp.upstreams.callers": "router_mcp.protocol.messages",
    "router_mcp.upstreams.catalog": "router_mcp.upstreams.catalog.catalog",
    "router_mcp.upstreams.chatter": "router_mcp.upstreams.transports.chatter",
    "router_mcp.upstreams.child": "router_mcp.upstreams.transports.stdio",
    "router_mcp.upstreams.definitions": "router_mcp.upstreams.catalog.definitions",
    "router_mcp.upstreams.environment": "router_mcp.upstreams.transports.stdio",
    "router_mcp.upstreams.failures": "router_mcp.protocol.failures",
    "router_mcp.upstreams.framing": "router_mcp.protocol.framing",
    "router_mcp.upstreams.handshake": "router_mcp.upstreams.connection",
    "router_mcp.upstreams.inventory": "router_mcp.upstreams.catalog.inventory",
    "router_mcp.upstreams.link": "router_mcp.protocol.link",
    "router_mcp.upstreams.listening": "router_mcp.upstreams.lists",
    "router_mcp.upstreams.lister": "router_mcp.upstreams.lists",
    "router_mcp.upstreams.listing": "router_mcp.upstreams.catalog.definitions",
    "router_mcp.upstreams.listing:MAX_ITEMS": "router_mcp.upstreams.lists:MAX_ITEMS",
    "router_mcp.upstreams.listing:fetch_list": "router_mcp.upstreams.lists:fetch_list",
    "router_mcp.upstreams.logins": "router_mcp.upstreams.transports.oauth",
    "router_mcp.upstreams.naming": "router_mcp.upstreams.catalog.catalog",
    "router_mcp.upstreams.oneshot": "router_mcp.serving.app",
    "router_mcp.upstreams.process_trees": "router_mcp.upstreams.transports.processes",
    "router_mcp.upstreams.reaper": "router_mcp.upstreams.transports.reaper",
    "router_mcp.upstreams.remote": "router_mcp.upstreams.transports.http",
    "router_mcp.upstreams.resources": "router_mcp.upstreams.catalog.resources",
    "router_mcp.upstreams.supervisor": "router_mcp.upstreams.upstream",
    "router_mcp.upstreams.waiting": "router_mcp.protocol.waiting",
    "router_mcp.upstreams.watching": "router_mcp.serving.app",
    "training.course:Part": "training.course:Portion",
    "training.experiments:Layout": "training.experiments:LayoutName",
    "training.packing:Layout": "training.packing:Bands",
    "training.repair": "evaluation.arena.repair",
}

_FORMER_MODULES = {place.partition(":")[0] for place in MOVES}


def _became_package(former: str) -> bool:
    return MOVES.get(former, "").startswith(f"{former}.")


def _names_of(former: str) -> dict[str, str]:
    """The single names that left `former`, and where each is now."""
    return {place.partition(":")[2]: now for place, now in MOVES.items() if place.startswith(f"{former}:")}


def _public_names(module: ModuleType) -> list[str]:
    return [name for name in vars(module) if not name.startswith("_")]


def _answer_for(module: ModuleType, former: str) -> None:
    """Let `module` give the names that `former` had, and that it lacks itself."""
    answered_before = vars(module).get("__getattr__")
    names = _names_of(former)
    if not names and not _became_package(former):
        return

    def moved(name: str) -> Any:
        if name in names:
            path, _, new_name = names[name].partition(":")
            return getattr(import_module(path), new_name)
        if name == "__all__":
            # For `import *`, which would otherwise take only what the module has itself.
            inherited = _public_names(import_module(MOVES[former])) if _became_package(former) else []
            return [*(answered_before(name) if answered_before else _public_names(module)), *inherited, *names]
        # `from package import module` asks here first, and must go on to import that module.
        if _became_package(former) and not name.startswith("__") and not PathFinder.find_spec(name, module.__path__):
            return getattr(import_module(MOVES[former]), name)
        if answered_before:
            return answered_before(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = moved


class _SurvivorLoader(SourceFileLoader):
    """For a module that is still there, but has lost names."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _answer_for(module, self.name)


class _Forwarder:
    """The finder of former modules, and the loader of those that are gone."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _FORMER_MODULES:
            return None
        if name in MOVES and not _became_package(name):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SurvivorLoader(name, spec.loader.path)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual empty module will do, since `exec_module` replaces it."""

    def exec_module(self, module: ModuleType) -> None:
        former = module.__name__
        successor = import_module(MOVES[former])
        _answer_for(successor, former)
        sys.modules[former] = successor
        # A thread that imported the same path meanwhile is left holding the empty module.
        vars(module)["__getattr__"] = lambda name: getattr(successor, name)

    def get_code(self, former: str) -> CodeType:
        """What `python -m` runs."""
        source = f"import runpy; runpy.run_module({MOVES[former]!r}, run_name='__main__', alter_sys=True)"
        return compile(source, former, "exec")


def keep_former_paths() -> None:
    sys.meta_path.insert(0, _Forwarder())
