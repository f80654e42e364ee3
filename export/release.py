"""Make releases of the two best experiments, or of named ones: python -m export.release [EXPERIMENT ...]"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from data.formats import read_suite
from data.metrics import Prediction, figures
from data.offers import offers
from export.card import add_entry, entry, write_card
from export.convert import add_export_arguments, check_export_arguments, convert
from router_mcp import Router
from router_mcp.errors import InputError, RouterError, run_command
from router_mcp.release.manifest import PartName, read_manifest
from router_mcp.state import partial_folder
from training.assemble import assemble
from training.audit import audit
from training.calibrate import add_calibration_arguments, calibrate
from training.experiments import (
    EXPERIMENT,
    ROOT,
    Experiment,
    current_version,
    default_log,
    finished_experiment,
    usable_experiments,
)
from training.publish import check_repository, push

BEST = 2


def choose(experiments: Sequence[Experiment], names: Sequence[str]) -> list[Experiment]:
    known = {name: each for each in experiments for name in (each.id, each.id.partition("/")[2])}
    for name in names:
        if name not in known:
            raise InputError(f"no experiment {name!r} has its adapter here; the latest is {experiments[-1].id}")
        if known[name].layout != "blocks":
            raise InputError(f"{name} is in the plain layout; export it with `python -m export.convert`")
    if names:
        return list({known[name].id: known[name] for name in names}.values())
    scored = [each for each in experiments if each.layout == "blocks" and each.validation_score is not None]
    if not scored:
        raise InputError("no experiment in the block layout has a validation score; train one, or name one")
    # Scores on other rows say nothing of which is better.
    alike = [each for each in scored if each.validation_hash == scored[-1].validation_hash]
    return sorted(alike, key=lambda each: -(each.validation_score or 0))[:BEST]


def _git(repository: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", "-C", repository, *arguments], capture_output=True, text=True)


def _build(experiment: Experiment, version: str, folder: Path, arguments: argparse.Namespace) -> str:
    """Returns the release's entry."""
    run = experiment.adapter_folder(default_log())
    runs: dict[PartName, Path | None] = {"encoder": arguments.encoder, "multilingual": arguments.multilingual}
    assemble({"small_model": run, **{name: each for name, each in runs.items() if each}}, folder, version)
    calibrate(folder, arguments)
    manifest = read_manifest(folder)
    for suite in map(read_suite, arguments.score):
        router = Router.load(folder)
        predictions = [
            Prediction.of(row, router.select(row.request, tools, row.history)) for row, tools in offers(suite)
        ]
        manifest.scores[suite.name] = asdict(figures(predictions))
    manifest.write(folder)
    # The release is run through our own runtime, so that export is always checked.
    exports = convert(run, folder, {"onnx", *arguments.formats}, arguments)
    if not exports["onnx"]["kept"]:
        raise RouterError(
            f"{experiment.id} loses more than --margin on our runtime; {folder}/parity.json has the figures"
        )
    shutil.copyfile(run / EXPERIMENT, folder / EXPERIMENT)
    write_card(folder, manifest, text := entry(manifest, experiment, exports))
    if problems := audit(folder):
        raise RouterError(f"{folder} fails its audit: {'; '.join(problems)}. Correct that, and try again")
    return text


def release(arguments: argparse.Namespace) -> None:
    check_export_arguments(arguments)
    if "/" in arguments.version:
        raise InputError(f"--version names a folder: give one without a slash, not {arguments.version!r}")
    if arguments.push:
        check_repository(arguments.push)
    if _git(arguments.repository, "rev-parse", "HEAD").returncode:
        raise InputError(f"{arguments.repository} has no git commit to tag; give --repository a clone")
    chosen = choose(usable_experiments(default_log()), arguments.experiments)
    techniques = [each.technique for each in chosen]
    for place, experiment in enumerate(chosen):
        again = f"-{place + 1}" if experiment.technique in techniques[:place] else ""
        version = f"{arguments.version}-{experiment.technique}{again}"
        folder, tag = arguments.out / version, f"model/{version}"
        tagged = not _git(arguments.repository, "rev-parse", "--verify", f"refs/tags/{tag}").returncode
        # A finished release is only tagged or pushed, so that the command can be repeated after a failure.
        if finished_experiment(folder) != experiment:
            if folder.exists() or tagged:
                raise InputError(f"{version} is taken by another release; give another --version")
            with partial_folder(folder) as partial:
                text = _build(experiment, version, partial, arguments)
            add_entry(arguments.repository / "RELEASES.md", text)
        if not tagged and (failed := _git(arguments.repository, "tag", "--no-sign", tag)).returncode:
            raise RouterError(f"can't make the tag {tag} ({failed.stderr.strip()}); correct that, and run this again")
        print(f"{experiment.id} is tagged {tag}. Use it with `router-mcp --model {folder}`")
        if arguments.push:
            print(f"Pushed to {push(folder, arguments.push, version)}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m export.release", description=__doc__)
    add = parser.add_argument
    add("experiments", nargs="*", metavar="EXPERIMENT", help="ids from EXPERIMENTS.jsonl")
    add("--version", default=current_version(), help="default: the VERSION file. The method's name is added")
    add("--out", type=Path, default=Path("runs/releases"), metavar="DIR")
    add("--encoder", type=Path, metavar="DIR", help="a run of training.encoder; default: the bundled encoders")
    add("--multilingual", type=Path, metavar="DIR", help="a run of training.multilingual, taught by --encoder")
    add("--score", type=Path, nargs="*", default=[], metavar="SUITE", help="suites to score the release on")
    add("--repository", type=Path, default=ROOT, metavar="DIR", help="the clone that gets the tag and the entry")
    add("--push", metavar="OWNER/NAME", help="publish to this Hub repository")
    add_export_arguments(parser)
    add_calibration_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: release(arguments))


if __name__ == "__main__":
    sys.exit(main())
