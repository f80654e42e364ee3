"""Score call proposals: python -m evaluation.proposals --model MODEL [--strategy NAME ...]"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from data.metrics import share
from evaluation.chat_models import MODEL_HELP, RecordedModel, open_chat_model
from evaluation.proposals import strategies
from evaluation.proposals.scoring import PHONE_CALLS, judge, read_cases
from evaluation.resuming import fingerprint
from evaluation.tables import markdown
from router_mcp import InputError, Router
from router_mcp.errors import run_command
from router_mcp.state import write_atomically

STRATEGIES = ("direct", "hierarchical", "routed")


def evaluate(arguments: argparse.Namespace) -> None:
    if arguments.every < 1:
        raise InputError(f"--every must be 1 or more, not {arguments.every}")
    suite, cases = read_cases(arguments.cases)
    replies = arguments.out / f"replies-{fingerprint(str(arguments.model))}.jsonl"
    model = RecordedModel(open_chat_model(arguments.model), replies)
    if replies.exists():
        print(f"Going on from the replies in {replies}; delete it to ask the model anew.", file=sys.stderr)
    table: list[list[object]] = [["strategy", "cases", "name %", "exact string %", "normalised arguments %", "errors"]]
    for name in arguments.strategy:
        propose: Callable[..., strategies.Proposed] = getattr(strategies, name)
        propose = partial(propose, Router.load()) if name == "routed" else propose
        verdicts, lines = [], []
        for case in tqdm(cases[:: arguments.every], name, disable=None):
            tools = [replace(suite.tools[key], name=key) for key in suite.offered(case.row)]
            proposed = propose(model, tools, case.row.request, case.row.history)
            verdicts.append(verdict := judge(case, proposed))
            line = {
                "id": case.row.id,
                "user_request": case.row.request,
                "wanted": str(case.call),
                "text": proposed.text,
            }
            lines.append(json.dumps(line | {"proposal": proposed.proposal.to_dict(), "verdict": asdict(verdict)}))
        write_atomically(arguments.out / f"{name}.jsonl", "\n".join(lines) + "\n", mode=0o644)
        errors = Counter(verdict.error for verdict in verdicts if verdict.error).most_common()
        shares = (share([getattr(verdict, kind) for verdict in verdicts]) for kind in ("name", "exact", "arguments"))
        table.append([name, len(verdicts), *shares, ", ".join(f"{error} {count}" for error, count in errors)])
    write_atomically(arguments.out / "summary.md", markdown(table) + "\n", mode=0o644)
    if "://" in str(arguments.model):
        # By the next run, the same address may serve another model.
        replies.unlink(missing_ok=True)
    print(markdown(table))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.proposals", description=__doc__)
    add = parser.add_argument
    add("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", help=MODEL_HELP)
    add("--strategy", nargs="+", choices=STRATEGIES, default=STRATEGIES)
    add("--cases", type=Path, default=PHONE_CALLS, metavar="SUITE", help="a suite whose requests have `arguments`")
    add("--every", type=int, default=1, metavar="N", help="score one case in N")
    add("--out", type=Path, default=Path("runs/proposals"), metavar="DIR")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: evaluate(arguments))


if __name__ == "__main__":
    sys.exit(main())
