"""Whether two machines select alike: run it on one, and give its output to the other as --expect.

`scripts/check-arm` does so under emulation, which is slow. So the catalog is small, and the small model reads every
request, so that each of the three models is run.
"""

import argparse
import json
import math
import platform
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from router_mcp import Router, Settings, Tool
from router_mcp.errors import run_command

TOOLS = (
    Tool("get_weather", "Current weather for a city."),
    Tool("send_email", "Send an email."),
    Tool("list_issues", "List a repository's issues."),
    Tool("set_light", "Turn a light on or off."),
)
REQUESTS = ("is it raining in Oslo?", "which bugs are still open", "order a pizza", "打开客厅的灯")
# Processors round differently, and 8-bit steps make that grow from layer to layer. A sure answer's confidence would
# hide much, so the models' own scores are compared too.
MOST_DIFFERENCES = {"confidence": 0.05, "similarities": 0.02, "verdicts": 1.0}


def answer(router: Router, request: str) -> dict[str, Any]:
    selection, evidence = router.explain(request, TOOLS, settings=Settings(always_read=True))
    assert evidence and evidence.whole is not None
    names = [tool.name for tool in evidence.tools]
    verdicts = evidence.small_model.verdicts.tolist() if evidence.small_model else []
    return {
        "request": request,
        "tool": selection.selected_tool,
        "decided_by": selection.decided_by,
        "confidence": {selection.selected_tool: selection.confidence},
        "similarities": dict(zip(names, evidence.whole.tolist(), strict=True)),
        "verdicts": dict(zip(names, verdicts, strict=False)),
    }


def differences(expected: dict[str, Any], found: dict[str, Any]) -> dict[str, float]:
    """The largest of each kind, among the tools that both machines scored."""
    return {
        kind: max(
            (abs(expected[kind][name] - found[kind][name]) for name in expected[kind].keys() & found[kind]), default=0
        )
        for kind in MOST_DIFFERENCES
    }


def agree(expected: dict[str, Any], found: dict[str, Any]) -> bool:
    same = all(expected[key] == found[key] for key in ("request", "tool", "decided_by"))
    scores = [score for kind in MOST_DIFFERENCES for score in found[kind].values()]
    close = all(most <= MOST_DIFFERENCES[kind] for kind, most in differences(expected, found).items())
    return same and close and all(map(math.isfinite, scores))


def requirements() -> list[str]:
    """The installed packages that this process has imported so far, with their versions."""
    # The modules that start with Python, such as setuptools' hook, have private names.
    modules = (name for name in list(sys.modules) if not name.startswith("_"))
    owners = metadata.packages_distributions()
    names = {owner for module in modules for owner in owners.get(module, ())} - {"router-mcp"}
    return sorted(f"{name}=={metadata.version(name)}" for name in names)


def run(arguments: argparse.Namespace) -> int:
    router = Router.load(arguments.model)
    found = [answer(router, request) for request in REQUESTS]
    if arguments.requirements:
        arguments.requirements.write_text("\n".join(requirements()) + "\n")
    if not arguments.expect:
        print(json.dumps(found))
        return 0
    pairs = list(zip(json.loads(arguments.expect.read_bytes()), found, strict=True))
    for there, here in pairs:
        verdict = "same" if agree(there, here) else f"DIFFERENT from {there['tool']}"
        apart = ", ".join(f"{kind} {most:.3f}" for kind, most in differences(there, here).items())
        print(f"{here['request']!r}: {here['tool']} on {platform.machine()}, {verdict}. Largest differences: {apart}")
    return int(not all(agree(there, here) for there, here in pairs))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.agreement", description=__doc__)
    parser.add_argument("--model", type=Path, required=True, metavar="DIR", help="a prepared model folder")
    parser.add_argument("--expect", type=Path, metavar="FILE", help="what this command printed on another machine")
    parser.add_argument("--requirements", type=Path, metavar="FILE", help="list there what had to be imported")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
