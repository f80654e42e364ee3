"""Download and prepare the model."""

import argparse
from pathlib import Path

from router_mcp.release.backends import BACKENDS, ONNX


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    parser.add_argument("--backend", choices=BACKENDS, default=ONNX, help="the engine to prepare it for")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also copy the result here, to use as --model offline")


def run(args: argparse.Namespace) -> None:
    from router_mcp.release.pull import copy_model, pull

    folder = pull(args.model, progress=True, backend=args.backend)
    if args.out:
        copy_model(folder, args.out)
    print(f"The model is ready in {args.out or folder}")
