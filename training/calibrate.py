"""Fit a release's calibration on held-out servers, through the shipped runtime: python -m training.calibrate DIR"""

import argparse
import math
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import Field
from scipy.optimize import minimize, minimize_scalar
from scipy.special import logsumexp
from tqdm import tqdm

from data.catalog_sizes import varied_catalogs
from data.formats import Row, Suite, read_suite
from data.jobs import family
from data.metrics import Prediction, figures
from data.mix import Mix, load_mix
from data.offers import offers
from data.requests import LANGUAGES
from router_mcp import InputError, Router, Settings
from router_mcp.errors import run_command
from router_mcp.release.manifest import read_manifest
from router_mcp.selection.calibration import OTHER_LANGUAGE, Column, features, logits_of, ranking_parts
from router_mcp.selection.decision import decide
from router_mcp.selection.evidence import CANDIDATES, Evidence
from router_mcp.selection.inputs import NONE
from training.config import CONFIGS, Section, positive, read_config

_CONTEXT = ("none", "none_size", "none_few", "none_history", "none_length")
_NAMED = ("server", "placed", "product", "rival", "tied", "none_absent", "none_absent_place")
_KEYWORDS = ("keywords", "facet_keywords", "name", "none_keywords", *_NAMED)
_ENCODER = ("whole", "tokens", "facet", "general", "none_whole", "none_tokens")
_SMALL_MODEL = ("choice", "verdict", "unread", "none_choice", "none_verdict")
# For each set of weights, the route whose evidence it is fitted on, and the features that it may use.
FITS = {
    "joined": ("joined", _CONTEXT + _KEYWORDS + _ENCODER + _SMALL_MODEL),
    "multilingual": ("multilingual", (*_CONTEXT, *_KEYWORDS, *_ENCODER, OTHER_LANGUAGE)),
    "keywords": ("keywords", _CONTEXT + _KEYWORDS),
    "encoder": ("joined", _CONTEXT + _KEYWORDS + _ENCODER),
    "small_model": ("joined", _CONTEXT + _SMALL_MODEL),
}
# Sharing a word with the request, or being named in it, is never held against a tool, whatever one sample says.
NEVER_NEGATIVE = ("keywords", "facet_keywords", "facet", "name", "server", "placed", "product")
# What a request names counts as it should, also where a sample has too few such rows to show it.
BOUNDS = {
    **dict.fromkeys((*NEVER_NEGATIVE, "general", "none_absent"), (0.0, np.inf)),
    "none_absent_place": (0.5, np.inf),
    # Few rows name a server or a product only in passing, so a fit would let the name outweigh the whole request.
    **dict.fromkeys(("placed", "product"), (0.5, 2.5)),
    "rival": (-np.inf, -6.0),
    "tied": (-2.5, 0.0),
    "none_history": (-1.0, 1.0),
}
RIDGE = 1e-3
LEAST_FACTOR = 0.1
FEWEST_ROWS = 20


class CalibrationConfig(Section):
    data: Mix = Mix()
    # A suite whose tools fill the large catalogs.
    distractors: str | None = None
    rows: int = 3_000
    # Suites that are whole installations, relative to the repository. They count beside `rows`, unless --rows is given.
    installations: tuple[Path, ...] = ()
    # The final odds for `none` are multiplied by this, as if so many times more requests had no tool.
    none_odds: float = Field(default=1, gt=0)


@dataclass(frozen=True)
class Sample:
    row: Row
    evidence: Evidence
    # Further features, for trying a reader that the router doesn't have.
    extra: Mapping[str, Column] = field(default_factory=dict)

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {**features(self.evidence), **self.extra}

    @property
    def answers(self) -> list[str]:
        """A tool counts as the right one if one of its copies is, since copies are chosen after the models."""
        named = ([copy.name for copy in self.evidence.copies_of(tool)] for tool in self.evidence.tools)
        return [*(next((name for name in names if name in self.row.right), names[0]) for names in named), NONE]


def gather(router: Router, suite: Suite) -> Iterator[Sample]:
    keywords = Router(router.calibration)
    for row, tools in tqdm(offers(suite), "validation", len(suite.rows), disable=None):
        for reader in (router, keywords) if row.lang == "en" else (router,):
            selection, evidence = reader.explain(row.request, tools, row.history)
            if evidence and not selection.steps:
                yield Sample(row, evidence)


def _pooled(logits: np.ndarray, slopes: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log-sum-exp within the mask, and its derivatives."""
    logits = np.where(mask, logits, -np.inf)
    total = logsumexp(logits, axis=1)
    return total, np.einsum("rc,rcf->rf", np.exp(logits - total[:, None]), slopes)


def fit(samples: Sequence[Sample], names: Collection[str], kept: Mapping[str, float] | None = None) -> dict[str, float]:
    """Maximum likelihood of the right answer. A right tool that is no candidate has none, and is left out.

    The weights in `kept` stay as they are.
    """
    samples = [sample for sample in samples if not set(sample.answers).isdisjoint(sample.row.right)]
    table, ranking = np.zeros((2, len(samples), CANDIDATES + 1, len(names)))
    present, right = np.zeros((2, *table.shape[:2]), bool)
    for place, sample in enumerate(samples):
        # `none` has the last place in every row.
        places = [*range(len(sample.answers) - 1), CANDIDATES]
        parts = ranking_parts(sample.evidence, sample.columns)
        table[place, places] = np.stack([sample.columns[name] for name in names], axis=1)
        ranking[place, places] = np.stack([parts.get(name, np.zeros(len(places))) for name in names], axis=1)
        present[place, places] = True
        right[place, places] = [answer in sample.row.right for answer in sample.answers]
    # Features differ in range a hundredfold, and the optimiser and the ridge should treat them alike.
    scales = np.maximum(np.sqrt((table**2).sum(axis=(0, 1)) / np.maximum((table != 0).sum(axis=(0, 1)), 1)), 0.05)
    table, without = table / scales, (table - ranking)[:, :-1] / scales

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        # As `logits_of` does; `slopes` has each logit's derivative by each weight.
        logits, slopes = table @ weights, table.copy()
        for sign, tools in ((1, table[:, :-1]), (-1, without)):
            total, slope = _pooled(tools @ weights, tools, present[:, :-1])
            logits[:, -1] += sign * total
            slopes[:, -1] += sign * slope
        (every, of_every), (wanted, of_wanted) = (_pooled(logits, slopes, mask) for mask in (present, right))
        gradient = (of_every - of_wanted).sum(axis=0)
        return (every - wanted).sum() + RIDGE * weights @ weights, gradient + 2 * RIDGE * weights

    limits = {**BOUNDS, **{name: (weight, weight) for name, weight in (kept or {}).items()}}
    bounds = np.array([limits.get(name, (-np.inf, np.inf)) for name in names]) * scales[:, None]
    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x / scales
    return {name: round(float(weight), 4) for name, weight in zip(names, weights, strict=True)}


def temper(samples: Sequence[Sample], weights: Mapping[str, float]) -> dict[str, float]:
    """`fit` can't see the rows whose right tool is no candidate, so it is overconfident if the shortlist is weak.

    One factor on all weights keeps their ranking, and fits the best answer's probability to how often it is right.
    """
    logits = np.full((len(samples), CANDIDATES + 1), np.nan)
    for row, sample in zip(logits, samples, strict=True):
        row[: len(sample.answers)] = logits_of(sample.evidence, sample.columns, weights)
    right = np.array([s.answers[at] in s.row.right for s, at in zip(samples, np.nanargmax(logits, 1), strict=True)])
    behind = logits - np.nanmax(logits, axis=1, keepdims=True)

    def brier_score(factor: float) -> float:
        return float(((1 / np.nansum(np.exp(factor * behind), axis=1) - right) ** 2).mean())

    factor = minimize_scalar(brier_score, bounds=(LEAST_FACTOR, 1), method="bounded").x
    return {name: round(float(factor * weight), 4) for name, weight in weights.items()}


def validation_suite(config: CalibrationConfig, suites: Path | None) -> Suite:
    held_out = load_mix(config.data, suites, {"en", *LANGUAGES}).validation
    servers = [replace(server, job=family(server.job)) for server in held_out]
    distractors = read_suite(suites / config.distractors).tools if suites and config.distractors else {}
    suite = varied_catalogs(servers, distractors, config.rows)
    for whole in (read_suite(CONFIGS.parent / path) for path in config.installations):
        rows = tuple(replace(row, candidates=whole.offered(row)) for row in whole.rows if not row.needs)
        suite = replace(suite, tools={**suite.tools, **whole.tools}, rows=suite.rows + rows)
    return suite


def write_calibration(
    release: Path, samples: Sequence[Sample], *, only_new: bool = False, none_odds: float = 1
) -> None:
    """With `only_new`, just the features that the release has no weight for yet are fitted."""
    manifest = read_manifest(release)
    for name, (route, names) in FITS.items():
        chosen = [sample for sample in samples if sample.evidence.route == route]
        if "choice" in names:
            # Only the requests that the small model reads when serving, with the shortlists that it then gets.
            chosen = [sample for sample in chosen if sample.evidence.small_model]
        if sum(sample.evidence.query.language in LANGUAGES[1:] for sample in chosen) < FEWEST_ROWS:
            names = tuple(each for each in names if each != OTHER_LANGUAGE)
        if len(chosen) < FEWEST_ROWS:
            print(f"{name}: only {len(chosen)} rows, so its weights stay as they are")
            continue
        kept = manifest.calibration.get(name) if only_new else None
        weights = manifest.calibration[name] = fit(chosen, names, kept) if kept else temper(chosen, fit(chosen, names))
        # The encoder's own weights decide what the small model reads, which must stay what it was fitted on.
        if not kept and name not in ("keywords", "encoder"):
            weights["none"] = round(weights["none"] + math.log(none_odds), 4)
        result = figures([Prediction.of(s.row, decide(s.evidence, weights, Settings().caution)) for s in chosen])
        manifest.scores[f"validation/{name}"] = asdict(result)
        print(f"{name}: first {result.first}, selected {result.selected}, top 5 {result.top5}, none {result.none}")
    manifest.write(release)


def calibrate(release: Path, arguments: argparse.Namespace, *, only_new: bool = False) -> None:
    config = read_config(arguments.config, CalibrationConfig)
    if arguments.rows:
        config = config.model_copy(update={"rows": arguments.rows, "installations": ()})
    suite = validation_suite(config, arguments.suites)
    if len(suite.rows) < FEWEST_ROWS:
        raise InputError(f"only {len(suite.rows)} held-out rows; raise --rows, or add data to {arguments.config}")
    # The encoder's weights decide what the small model reads, so a release that has none yet takes two rounds.
    for _ in range(1 if "encoder" in read_manifest(release).calibration else 2):
        samples = list(gather(Router.load(release), suite))
        write_calibration(release, samples, only_new=only_new, none_odds=config.none_odds)


def add_calibration_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=CONFIGS / "calibration.yaml", metavar="FILE")
    parser.add_argument("--suites", type=Path, metavar="DIR", help="the folder with the suites that the config names")
    parser.add_argument("--rows", type=positive, metavar="N", help="calibrate on at most N validation rows")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.calibrate", description=__doc__)
    parser.add_argument("release", type=Path, metavar="DIR", help="a folder made by training.assemble")
    parser.add_argument("--only-new", action="store_true", help="fit only the features that it has no weights for")
    add_calibration_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: calibrate(arguments.release, arguments, only_new=arguments.only_new))


if __name__ == "__main__":
    sys.exit(main())
