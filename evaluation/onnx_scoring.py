"""A model's generated and scored answers on the router's 8-bit runtime. The prompts have the torch path's tokens."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any, get_args

import torch
from transformers import AutoConfig

from data.formats import Suite
from evaluation.onnx_reader import MOST_TOKENS, shared_beginning
from evaluation.onnx_worker import Answer, Question, Setup
from evaluation.readers import NOTHING_OFFERED, SPARE_TOKENS, Mode, Reading, check_fits, offered_names, ranked, written
from evaluation.report import write_report
from evaluation.resuming import digest, fingerprint, keep, read_kept
from evaluation.score import prediction_of
from evaluation.shortlists import decision_of
from router_mcp.engines.threads import thread_count
from router_mcp.errors import InputError, ModelError
from router_mcp.release.convert.architecture import Architecture
from router_mcp.selection.models.plain import plain_messages
from training.forecast import duration
from training.layouts import Plain
from training.machine import processor
from training.methods import load_tokenizer
from training.packing import Decision

FORMAT_VERSION = 1
# The rows that are timed before the first forecast, and between later ones.
FIRST_FORECAST, FORECAST_EVERY = 2, 100


def score_on_onnx(model: str, suite: Suite, out: Path) -> None:
    """Writes a report for each mode to `out`/MODE/SUITE. Rows that `out` has answers for are not read again."""
    tokenizer, limit = load_tokenizer(model), _context_of(model)
    layout = Plain(tokenizer, limit)
    decisions = [decision_of(suite, row) for row in suite.rows]
    questions = {decision: _question(layout, decision, limit) for decision in decisions if decision.shortlist}
    if not questions:
        raise InputError(f"no row of {suite.name} offers a tool; give rows that have some")
    folder = out / fingerprint(model)
    keys = {decision: digest([FORMAT_VERSION, *astuple(question)]) for decision, question in questions.items()}
    kept = read_kept(record := folder.with_suffix(".jsonl"))
    # In this order, most rows begin with the same tool as the one before, which is then not read again.
    ordered = sorted(questions.items(), key=lambda pair: pair[1].prompt)
    waiting = {keys[decision]: question for decision, question in ordered if keys[decision] not in kept}
    if not waiting and not any(Answer(*kept[key]).seconds for key in keys.values()):
        # Of an earlier run's rows, these are all among the untimed. The first row that a worker gets is timed.
        waiting = {keys[decision]: question for decision, question in ordered[:1]}
    if waiting:
        _convert(model, folder)
        print(f"Scoring {model}: {len(waiting)} of {len(questions)} rows are left", file=sys.stderr, flush=True)
        asked = list(waiting.values())
        setup = _setup(folder, asked, layout, tokenizer)
        for key, answer in zip(waiting, _with_forecast(_ask(setup, asked), asked), strict=True):
            kept[key] = list(astuple(answer))
            keep(record, key, *kept[key])
    answers = {decision: Answer(*kept[key]) for decision, key in keys.items()}
    for mode in get_args(Mode):
        readings = (_reading(mode, decision, answers.get(decision), tokenizer) for decision in decisions)
        predictions = [prediction_of(suite, row, reading) for row, reading in zip(suite.rows, readings, strict=True)]
        facts = {"model": model, "mode": mode, **_speed(mode, list(answers.values()))}
        write_report(out / mode / suite.name, suite, predictions, facts)


def _context_of(model: str) -> int:
    """This also refuses an architecture that can't be converted, before its weights are downloaded."""
    try:
        return min(Architecture.of(AutoConfig.from_pretrained(model).to_dict()).context, MOST_TOKENS)
    except OSError as error:
        raise InputError(f"can't read the config of {model}; give a Hub id or a merged model's folder") from error
    except ModelError as error:
        raise ModelError(f"{str(error).partition(';')[0]} to onnx; use --backend torch") from error


def _question(layout: Plain, decision: Decision, limit: int) -> Question:
    prompt = layout.prompt(plain_messages(decision.request, decision.history, decision.shortlist))
    answers = list(map(layout.answer, offered_names(decision)))
    longest = max(map(len, answers))
    check_fits(decision, prompt, longest, limit)
    return Question(prompt, answers, longest + SPARE_TOKENS)


def _setup(folder: Path, questions: Sequence[Question], layout: Plain, tokenizer: Any) -> Setup:
    # With an empty prompt among them, the prefix is the rules alone, however few the rows are.
    prefix = shared_beginning(layout.prompt(plain_messages("", (), ())), *(each.prompt for each in questions))
    return Setup(str(folder), prefix, stops=[layout.end, tokenizer.eos_token_id])


def _failure(errors: str, status: int) -> ModelError:
    lines = errors.strip().splitlines() or [f"it ended with status {status}; is memory short?"]
    return ModelError(lines[-1].removeprefix("python -m evaluation.quantise: "))


def _convert(model: str, folder: Path) -> None:
    """In a process of its own, which gives back the memory of the float32 weights."""
    if folder.exists():
        return
    print(f"Converting {model} to 8 bits", file=sys.stderr, flush=True)
    command = [sys.executable, "-m", "evaluation.quantise", "--out", str(folder), "--", model]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode:
        raise _failure(result.stderr, result.returncode)


def _ask(setup: Setup, questions: Sequence[Question]) -> Iterator[Answer]:
    command = [sys.executable, "-m", "evaluation.onnx_worker"]
    # Files, so that neither process can wait for ever on a full pipe.
    with tempfile.TemporaryFile() as asked, tempfile.TemporaryFile() as errors:
        messages = [asdict(setup), *(asdict(question) for question in questions)]
        asked.writelines(f"{json.dumps(message)}\n".encode() for message in messages)
        asked.seek(0)
        with subprocess.Popen(command, stdin=asked, stdout=subprocess.PIPE, stderr=errors) as worker:
            for line in worker.stdout or ():
                yield Answer(**json.loads(line))
        if worker.returncode:
            errors.seek(0)
            raise _failure(errors.read().decode(errors="replace"), worker.returncode)


def _with_forecast(answers: Iterator[Answer], questions: Sequence[Question]) -> Iterator[Answer]:
    """The pace is taken by token, since one row may be twenty times as long as another."""
    lengths, started = [len(each.prompt) for each in questions], 0.0
    for timed, answer in enumerate(answers):
        yield answer
        if timed == 0:
            # Up to here, the time also went on loading the model.
            started = time.monotonic()
        elif (timed == FIRST_FORECAST or timed % FORECAST_EVERY == 0) and (left := lengths[timed + 1 :]):
            seconds = (time.monotonic() - started) * sum(left) / sum(lengths[1 : timed + 1])
            print(f"Expect {duration(seconds)} for the {len(left)} rows that are left.", file=sys.stderr, flush=True)


def _reading(mode: Mode, decision: Decision, answer: Answer | None, tokenizer: Any) -> Reading:
    if answer is None:
        return NOTHING_OFFERED
    if mode == "score":
        return ranked(torch.tensor(answer.likelihoods), answer.tokens[mode])
    return written(tokenizer.decode(answer.reply, skip_special_tokens=True), decision, answer.tokens[mode])


def _speed(mode: Mode, answers: Sequence[Answer]) -> dict[str, Any]:
    timed = [answer for answer in answers if answer.seconds]
    seconds = [answer.seconds[mode] for answer in timed]
    return {
        "latency_ms": round(1000 * statistics.median(seconds), 1),
        "tokens_per_second": round(sum(answer.tokens[mode] for answer in timed) / sum(seconds)),
        "peak_memory_mb": round(max(answer.peak_memory_mb for answer in answers), 1),
        "device": f"onnxruntime in 8 bits on {processor()}, {thread_count()} threads",
    }
