"""One way to open any chat model, for batched greedy completion with token counts.

model = open_chat_model("HuggingFaceTB/SmolLM2-135M-Instruct", adapter=Path("runs/repair"))
[reply] = model.complete_all([[{"role": "user", "content": "Hello"}]], max_tokens=32)
"""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evaluation.grammars import Grammars
from evaluation.onnx_reader import MOST_TOKENS, OnnxReader, shared_beginning
from evaluation.resuming import digest, keep, read_kept
from router_mcp.engines.chat import Completion, EndpointModel, Messages, Schema, UnusableReply, completion_of
from router_mcp.engines.onnx import GRAPH
from router_mcp.engines.threads import thread_count
from router_mcp.errors import InputError, ModelError
from router_mcp.release.backends import LLAMA, check_backend
from router_mcp.selection.cache import Cache
from router_mcp.selection.models.interface import Floats
from router_mcp.selection.settings import Endpoint

if TYPE_CHECKING:
    from training.layouts import Plain

MODEL_HELP = (
    "a model's, adapter's or run's folder, the --out of evaluation.quantise, a GGUF file, a Hub id, "
    "or an OpenAI-compatible URL[#MODEL]"
)
API_KEY_VARIABLE = "ROUTER_MCP_API_KEY"
# A CPU may take minutes over a long first prompt.
ENDPOINT_TIMEOUT_SECONDS = 600
GGUF_CONTEXT = 8_192
# Each takes about 150 MB for SmolLM2.
GGUF_STATES = 12
_ADAPTER_CONFIG = "adapter_config.json"

Schemas = Sequence[Schema | None]


class BatchModel(ABC):
    """A `ChatModel` that can also answer many conversations at once."""

    batch_size = 1

    def complete(self, messages: Messages, max_tokens: int, schema: Schema | None = None) -> Completion:
        return self.complete_all([messages], max_tokens, [schema])[0]

    def complete_all(
        self, conversations: Sequence[Messages], max_tokens: int, schemas: Schemas | None = None
    ) -> list[Completion]:
        """The greedy reply to each conversation, in order. One with a schema is decoded as JSON that fits it."""
        schemas = schemas or [None] * len(conversations)
        batches = (slice(at, at + self.batch_size) for at in range(0, len(conversations), self.batch_size))
        return [reply for at in batches for reply in self._complete_batch(conversations[at], max_tokens, schemas[at])]

    @abstractmethod
    def _complete_batch(self, batch: Sequence[Messages], max_tokens: int, schemas: Schemas) -> list[Completion]: ...


class RemoteModel(BatchModel):
    """A batch is that many requests at once."""

    def __init__(self, endpoint: Endpoint, batch_size: int) -> None:
        self._model, self.batch_size = EndpointModel(endpoint), batch_size

    def _complete_batch(self, batch: Sequence[Messages], max_tokens: int, schemas: Schemas) -> list[Completion]:
        try:
            with ThreadPoolExecutor(len(batch)) as pool:
                return list(pool.map(self._model.complete, batch, [max_tokens] * len(batch), schemas))
        except UnusableReply as error:
            advice = f"check its URL, its #MODEL, its context size and {API_KEY_VARIABLE}"
            raise ModelError(f"the endpoint failed ({error}); {advice}") from error


class LocalModel(BatchModel):
    """One whose logits are in reach. It does not read again what a text shares with the last one."""

    tokenizer: Any

    @cached_property
    def layout(self) -> "Plain":
        from training.layouts import Plain

        return Plain(self.tokenizer, MOST_TOKENS)

    @abstractmethod
    def next_logits(self, tokens: list[int], among: Sequence[int]) -> Floats: ...


class TorchModel(LocalModel):
    """Runs on CUDA with bf16 if there is one, else on the CPU with fp32."""

    def __init__(self, base: str, adapter: Path | None, batch_size: int | None) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

        cuda = torch.cuda.is_available()
        dtype = torch.bfloat16 if cuda and torch.cuda.is_bf16_supported() else torch.float32
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(base, padding_side="left")
            model = AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32 if adapter else dtype)
        except (OSError, ValueError) as error:
            raise InputError(f"can't load {base} ({type(error).__name__}); give {MODEL_HELP}") from error
        if not self.tokenizer.chat_template:
            raise InputError(f"{base} has no chat template; give an instruction-tuned model")
        if adapter:
            from peft import PeftModel

            try:
                # Merged in fp32, as bf16 would round a small update away before it is added.
                model = PeftModel.from_pretrained(model, adapter).merge_and_unload().to(dtype)
            except (OSError, ValueError, RuntimeError) as error:
                raise InputError(f"{adapter} doesn't load onto {base}; give the model it was trained on") from error
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.model = model.to("cuda" if cuda else "cpu").eval()
        self.batch_size = batch_size or (64 if cuda else 4)
        stops = self.model.generation_config.eos_token_id
        self._stops = sorted({*(stops if isinstance(stops, list) else [stops]), self.tokenizer.eos_token_id} - {None})
        self._grammars = Grammars(self.tokenizer, self.model.get_output_embeddings().weight.shape[0], self._stops)
        self._cache = DynamicCache()
        self._read: list[int] = []

    def next_logits(self, tokens: list[int], among: Sequence[int]) -> Floats:
        import torch

        kept = len(shared_beginning(self._read, tokens[:-1]))
        with torch.inference_mode():
            if kept < len(self._read):
                self._cache.crop(kept - len(self._read))
            new = torch.tensor([tokens[kept:]], device=self.model.device)
            output = self.model(new, cache=self._cache, use_cache=True, logits_to_keep=1)
        self._read = tokens
        return np.asarray(output.logits[0, -1, list(among)].float().cpu())

    def _complete_batch(self, batch: Sequence[Messages], max_tokens: int, schemas: Schemas) -> list[Completion]:
        inputs = self.tokenizer.apply_chat_template(
            [[dict(message) for message in messages] for messages in batch],
            add_generation_prompt=True,
            enable_thinking=False,
            padding=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self.model.device)
        width = inputs["input_ids"].shape[1]
        output = self.model.generate(
            **inputs,
            max_new_tokens=max_tokens,
            do_sample=False,
            repetition_penalty=1.0,
            eos_token_id=self._stops,
            pad_token_id=self.tokenizer.pad_token_id,
            logits_processor=[self._constraint(schemas, width)] if any(schemas) else None,
        )
        replies = []
        for tokens, read in zip(output[:, width:].tolist(), inputs["attention_mask"].sum(1).tolist(), strict=True):
            written = next((at + 1 for at, token in enumerate(tokens) if token in self._stops), len(tokens))
            text = self.tokenizer.decode(tokens[:written], skip_special_tokens=True)
            replies.append(Completion(text.strip(), read, written))
        return replies

    def _constraint(self, schemas: Schemas, width: int) -> Any:
        """A logits processor that leaves each row only the tokens that its schema allows next."""
        import torch

        matchers = {row: self._grammars.matcher(schema) for row, schema in enumerate(schemas) if schema}

        def constrain(tokens: Any, scores: Any) -> Any:
            for row, matcher in list(matchers.items()):
                if tokens.shape[1] > width:
                    if (last := int(tokens[row, -1])) in self._stops:
                        del matchers[row]
                        continue
                    matcher.consume_token(last)
                scores[row].masked_fill_(
                    torch.from_numpy(~self._grammars.allowed(matcher)).to(scores.device), -torch.inf
                )
            return scores

        return constrain


class OnnxModel(LocalModel):
    """On the router's own runtime, in 8 bits."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoConfig

        from training.methods import load_tokenizer

        self.tokenizer, self._reader = load_tokenizer(str(folder)), OnnxReader(folder)
        self._stops = sorted({self.layout.end, self.tokenizer.eos_token_id})
        self._grammars = Grammars(self.tokenizer, AutoConfig.from_pretrained(folder).vocab_size, self._stops)

    def next_logits(self, tokens: list[int], among: Sequence[int]) -> Floats:
        return self._reader.next_logits(tokens, among)

    def _complete_batch(self, batch: Sequence[Messages], max_tokens: int, schemas: Schemas) -> list[Completion]:
        prompt, matcher = self.layout.prompt(batch[0]), schemas[0] and self._grammars.matcher(schemas[0])
        reply: list[int] = []
        while len(reply) < max_tokens and not (reply and reply[-1] in self._stops):
            if not matcher:
                reply.append(int(self._reader.next_logits(prompt + reply).argmax()))
                continue
            # What the schema forces, such as a key, is read in one pass with the next choice.
            new = matcher.compute_ff_tokens() or [self._best(prompt + reply, self._grammars.allowed(matcher))]
            matcher.consume_tokens(new)
            reply = [*reply, *new][:max_tokens]
        return [Completion(self.tokenizer.decode(reply, skip_special_tokens=True).strip(), len(prompt), len(reply))]

    def _best(self, tokens: list[int], allowed: NDArray[np.bool_]) -> int:
        if allowed.sum() == 1:
            return int(allowed.argmax())
        return int(np.where(allowed, self._reader.next_logits(tokens), -np.inf).argmax())


class GgufModel(BatchModel):
    """On llama.cpp, which reads a beginning that two prompts share only once."""

    def __init__(self, file: str) -> None:
        check_backend(LLAMA, None)
        from llama_cpp import Llama

        try:
            threads = {"n_threads": thread_count(), "n_threads_batch": thread_count()}
            self._model: Any = Llama(file, n_ctx=GGUF_CONTEXT, n_gpu_layers=-1, verbose=False, **threads)
        except ValueError as error:
            raise InputError(f"can't load {file}; check the path, or export it again") from error
        # llama.cpp keeps only the last prompt, and `hierarchical` alternates between several long beginnings.
        self._states: Cache[str, Any] = Cache(GGUF_STATES, lambda _: 1)
        self._beginning = ""

    def _complete_batch(self, batch: Sequence[Messages], max_tokens: int, schemas: Schemas) -> list[Completion]:
        form = schemas[0] and {"type": "json_object", "schema": schemas[0]}
        options = {"max_tokens": max_tokens, "temperature": 0, "response_format": form}
        self._switch_to(json.dumps(batch[0][:-1]))
        try:
            return [completion_of(self._model.create_chat_completion(list(batch[0]), **options))]
        except ValueError as error:
            raise InputError(f"the model can't read a prompt ({error}); offer fewer or shorter tools") from error

    def _switch_to(self, beginning: str) -> None:
        if beginning == self._beginning:
            return
        if self._beginning and not self._states.get(self._beginning):
            self._states.put(self._beginning, self._model.save_state())
        if state := self._states.get(beginning):
            self._model.load_state(state)
        self._beginning = beginning


class RecordedModel(BatchModel):
    """Keeps each reply in a file, so that a run can be resumed or scored again. Give each model its own file."""

    FORMAT_VERSION = 1

    def __init__(self, model: BatchModel, file: Path) -> None:
        self._model, self._file, self.batch_size = model, file, model.batch_size
        self._replies = {key: Completion(*reply) for key, reply in read_kept(file).items() if 1 <= len(reply) <= 3}

    def _complete_batch(self, batch: Sequence[Messages], max_tokens: int, schemas: Schemas) -> list[Completion]:
        keys = [digest([self.FORMAT_VERSION, max_tokens, *each]) for each in zip(batch, schemas, strict=True)]
        if new := [at for at, key in enumerate(keys) if key not in self._replies]:
            replies = self._model.complete_all([batch[at] for at in new], max_tokens, [schemas[at] for at in new])
            for at, reply in zip(new, replies, strict=True):
                self._replies[keys[at]] = reply
                keep(self._file, keys[at], reply.text, reply.prompt_tokens, reply.completion_tokens)
        return [self._replies[key] for key in keys]


def _adapter_in(folder: Path) -> Path | None:
    return next((each for each in (folder, folder / "adapter") if (each / _ADAPTER_CONFIG).is_file()), None)


def _base_of(adapter: Path) -> str:
    try:
        return str(json.loads((adapter / _ADAPTER_CONFIG).read_bytes())["base_model_name_or_path"])
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{adapter / _ADAPTER_CONFIG} names no base model; give the base and the adapter") from error


def open_torch_model(model: str, adapter: Path | None = None, batch_size: int | None = None) -> TorchModel:
    if adapter is None and (own := _adapter_in(Path(model))):
        return TorchModel(_base_of(own), own, batch_size)
    if adapter is not None and not _adapter_in(adapter):
        raise InputError(f"{adapter} has no {_ADAPTER_CONFIG}; give a PEFT adapter or the --out folder of a run")
    return TorchModel(model, adapter and _adapter_in(adapter), batch_size)


def open_chat_model(model: str | Path, adapter: Path | None = None, *, batch_size: int | None = None) -> BatchModel:
    """Open a model folder, a Hub id, or an endpoint written as `URL` or `URL#MODEL`.

    `adapter` is a PEFT adapter, or a training run's folder. Given as `model`, either is put on the base that it names.
    """
    model = str(model)
    if batch_size is not None and batch_size < 1:
        raise InputError(f"the batch size must be 1 or more, not {batch_size}")
    if "://" in model:
        if adapter:
            raise InputError("an endpoint takes no adapter; serve the merged model, or give a model folder")
        url, _, name = model.partition("#")
        key = os.environ.get(API_KEY_VARIABLE)
        endpoint = Endpoint(url=url, model=name or "default", timeout_seconds=ENDPOINT_TIMEOUT_SECONDS, api_key=key)
        return RemoteModel(endpoint, batch_size or 1)
    if model.endswith(".gguf") and not adapter:
        return GgufModel(model)
    if Path(model, GRAPH).is_file() and not adapter:
        return OnnxModel(Path(model))
    return open_torch_model(model, adapter, batch_size)
