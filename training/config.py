"""What the training commands share: their YAML files, and the flags that override them."""

import argparse
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from data.mix import Mix
from router_mcp.errors import InputError
from router_mcp.release.manifest import BUNDLED

CONFIGS = Path(__file__).parent.parent / "configs"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Lora(Section):
    rank: int = Field(default=16, gt=0)
    alpha: float = Field(default=32, gt=0)
    dropout: float = Field(default=0, ge=0, lt=1)
    # Layers below this one are left alone, which spares their backward pass.
    first_layer: int = Field(default=0, ge=0)


class RunConfig(Section):
    base: str
    revision: str | None = None
    data: Mix = Mix()
    lora: Lora = Lora()
    learning_rate: float = Field(gt=0)
    epochs: int = Field(default=1, gt=0)
    save_steps: int = Field(default=25, gt=0)
    # On a CPU: multiply by the frozen weights in 8 bits.
    eight_bits: bool = False
    seed: int = 0


Config = TypeVar("Config", bound=Section)


def read_config(path: Path, kind: type[Config]) -> Config:
    try:
        return kind.model_validate(yaml.safe_load(path.read_bytes()))
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}; configs/ has examples") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'the file'}: {e['msg']}" for e in error.errors())
        raise InputError(f"{path}: {problems}. docs/training.md lists the keys") from error


def add_run_arguments(parser: argparse.ArgumentParser, *, continuable: bool = True) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="a YAML file like those in configs/")
    parser.add_argument("--suites", type=Path, metavar="DIR", help="the folder with the suites that the config names")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run's folder; an unfinished run in it resumes")
    parser.add_argument("--max-steps", type=positive, metavar="N", help="shorten the run to N steps")
    if continuable:
        parser.add_argument(
            "--init", type=model_folder, metavar="DIR", help="start from a finished run, a release, or `bundled`"
        )


def add_time_limit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--minutes", type=positive, metavar="N", help="shorten the run if it would take longer")


def model_folder(text: str) -> Path:
    return BUNDLED if text == "bundled" else Path(text)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)
