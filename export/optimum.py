"""A standard ONNX model, through optimum. `python -m export.optimum --install` makes its environment."""

import argparse
import os
import site
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

from router_mcp.errors import ModelError, run_command

ENVIRONMENT = Path(__file__).parent.parent / ".venv-optimum"
# Beside TRL, these would downgrade transformers.
PINS = ("optimum-onnx==0.1.0", "transformers<4.58")
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _run(what: str, *arguments: str) -> str:
    done = subprocess.run([PYTHON, *arguments], capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        last = (done.stderr.strip().splitlines() or ["no message"])[-1]
        raise ModelError(f"{what} failed ({last:.300}); delete {ENVIRONMENT} and try again, or leave out this format")
    return done.stdout.strip()


def install() -> None:
    """Its own packages come first, and the rest, torch above all, is borrowed from this environment."""
    stamp, wanted = ENVIRONMENT / "installed", " ".join([*PINS, sys.prefix])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing optimum into {ENVIRONMENT}", file=sys.stderr)
    venv.create(ENVIRONMENT, clear=True, with_pip=True)
    own = _run("making the environment", "-c", "import site; print(site.getsitepackages()[-1])")
    Path(own, "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    _run("installing optimum", "-m", "pip", "install", "--quiet", *PINS)
    stamp.write_text(wanted)


def export_optimum(merged: Path, out: Path) -> None:
    install()
    # transformers 4 would import packages that are borrowed, and made for transformers 5.
    hide = "import sys; sys.modules.update(dict.fromkeys(['kernels', 'peft', 'bitsandbytes', 'accelerate']))"
    script = f"{hide}; from optimum.commands.optimum_cli import main; main()"
    _run(
        "optimum's export",
        "-c",
        script,
        "export",
        "onnx",
        "--task",
        "text-generation",
        "--model",
        str(merged),
        str(out),
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m export.optimum", description=__doc__)
    parser.add_argument("--install", action="store_true", required=True)
    parser.parse_args(argv)
    return run_command(parser.prog, install)


if __name__ == "__main__":
    sys.exit(main())
