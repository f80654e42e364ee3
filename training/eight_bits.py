"""Frozen matrices multiplied in 8 bits, forwards and backwards, with the kernels that serving uses.

Under LoRA nearly all of a step goes to products with weights that never change, and a CPU does those twice as fast in
8 bits. The adapters and their gradients stay in float32.
"""

from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn

from router_mcp.engines.onnx import GRAPH
from router_mcp.release.convert.builder import Builder


class _Product:
    """x @ matrix.T + bias"""

    def __init__(self, matrix: Tensor, bias: Tensor | None = None) -> None:
        self._matrix, self._bias = matrix, bias

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        with TemporaryDirectory() as folder:
            graph = Builder(Path(folder))
            x = graph.input("x", np.float32, ["rows", self._matrix.shape[1]])
            bias = None if self._bias is None else self._bias.detach().numpy()
            graph.save({graph.linear(x, self._matrix.detach().numpy(), bias): np.float32}, np.zeros(0, np.float32))
            model = onnx.load(Path(folder, GRAPH))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
        # There are hundreds of these sessions, so none may keep memory, or a thread spinning.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])

    def __call__(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"x": x.detach().contiguous().numpy()})[0])


class _Adapted(torch.autograd.Function):
    """The frozen product, plus x @ down.T @ up.T."""

    @staticmethod
    def forward(context: Any, x: Tensor, down: Tensor, up: Tensor, forwards: _Product, backwards: _Product) -> Tensor:
        narrow = x @ down.T
        context.save_for_backward(x, narrow, down, up)
        context.backwards = backwards
        return forwards(x).addmm_(narrow, up.T)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, narrow, down, up = context.saved_tensors
        of_narrow = gradient @ up
        of_x = context.backwards(gradient).addmm_(of_narrow, down) if context.needs_input_grad[0] else None
        return of_x, of_narrow.T @ x, gradient.T @ narrow, None, None


def _forward(layer: LoraLinear, forwards: _Product, backwards: _Product, x: Tensor) -> Tensor:
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight * layer.scaling["default"]
    product: Tensor = _Adapted.apply(x.flatten(0, -2), down, up, forwards, backwards)
    return product.unflatten(0, x.shape[:-1])


def use_eight_bits(model: nn.Module) -> None:
    """For the matrices that have a plain LoRA adapter, without dropout, in float32 on the CPU."""
    for layer in model.modules():
        if type(layer) is LoraLinear and isinstance(layer.lora_dropout["default"], nn.Identity):
            base = layer.get_base_layer()
            if base.weight.is_cpu and base.weight.dtype == torch.float32:
                layer.forward = partial(_forward, layer, _Product(base.weight, base.bias), _Product(base.weight.T))
