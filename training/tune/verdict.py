"""Before and after, through the router as it is served."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from data.formats import Suite
from data.installations import installations
from data.metrics import share
from data.mix import Mix, load_mix
from data.offers import offers
from router_mcp import Router
from router_mcp.release.manifest import read_manifest
from router_mcp.selection.inputs import Tool
from training.calibrate import FEWEST_ROWS, gather, temper

OWN, OTHERS = "Your servers", "Other servers"
# Each further server's tools have to be encoded, by both models.
OTHER_SERVERS = 10


def other_servers(tools: Sequence[Tool], count: int) -> Suite:
    """Requests in English and Chinese for held-out servers of our corpus."""
    chance, own = random.Random(0), {tool.server for tool in tools}
    servers = [server for server in load_mix(Mix(), None, {"en", "zh"}).validation if server.name not in own]
    suite = installations(chance.sample(servers, OTHER_SERVERS))
    chosen = set(chance.sample(suite.rows, min(count, len(suite.rows))))
    return replace(suite, rows=tuple(row for row in suite.rows if row in chosen))


def recalibrate(release: Path, suite: Suite) -> None:
    """Only how sure the router is gets fitted again. So few rows would fit all its weights worse than they are."""
    manifest, samples = read_manifest(release), list(gather(Router.load(release), suite))
    english = [sample for sample in samples if sample.evidence.route == "joined"]
    for name, chosen in {
        "encoder": english,
        "joined": [sample for sample in english if sample.evidence.small_model],
        "multilingual": [sample for sample in samples if sample.evidence.route == "multilingual"],
    }.items():
        if name in manifest.calibration and len(chosen) >= FEWEST_ROWS:
            manifest.calibration[name] = temper(chosen, manifest.calibration[name])
    manifest.write(release)


def outcomes(release: Path, suites: Mapping[str, Suite], title: str) -> dict[str, list[bool]]:
    """For each suite, whether each request is answered rightly."""
    router = Router.load(release)
    return {
        name: [
            router.select(row.request, tools, row.history).selected_tool in row.right
            for row, tools in tqdm(offers(suite), f"{title}, {name.lower()}", len(suite.rows), unit="request")
        ]
        for name, suite in suites.items()
    }


def verdict(before: Mapping[str, list[bool]], after: Mapping[str, list[bool]], out: Path) -> str:
    lines = [f"{'Right, in percent':20}{'Requests':10}{'Before':16}{'After':16}{'Mended':8}Broken"]
    changes = {}
    for name in before:
        pairs = list(zip(before[name], after[name], strict=True))
        mended, broken = changes[name] = pairs.count((False, True)), pairs.count((True, False))
        lines.append(f"{name:20}{len(pairs):<10}{share(before[name])!s:16}{share(after[name])!s:16}{mended:<8}{broken}")
    mended, broken = changes[OWN]
    if mended <= broken:
        return "\n".join([*lines, "", "The tuned model is no better on your servers. Keep the one that you have."])
    errors = before[OWN].count(False)
    lines += ["", f"The tuned model makes {errors - mended + broken} errors on your servers, instead of {errors}."]
    if not _beyond_chance(mended, broken):
        lines.append("That is within chance; more requests would tell.")
    if _beyond_chance(*changes[OTHERS][::-1]):
        lines.append("It is worse on other servers, so tune again when you add one.")
    return "\n".join([*lines, f"To use it, add `--model {out}` to the router's arguments."])


def _beyond_chance(more: int, fewer: int) -> bool:
    """The sign test, at about 95%."""
    return more > fewer and (more - fewer) ** 2 > 4 * (more + fewer)
