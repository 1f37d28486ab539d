"""Replaces a model's linear layers with faster ones, holding little in memory twice."""

import ctypes
import mmap
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from moot.models.local import cpu
from moot.models.local.int8 import ROTATION, Int8Head, Int8Linear, Int8Stack, Rounded, rounded
from moot.models.local.linear import Bf16Linear, Fp16Linear
from moot.models.local.saved import SavedWeights

# Each holds a stack of layers in memory twice over.
MOST_LOADERS = 4


class _Unpacked(nn.Module):
    """A linear layer as it was stored, whose weights stay on disk except while it runs."""

    def __init__(self, name: str, layer: Any) -> None:
        super().__init__()
        self.name = name
        self.stored: Tensor = layer.weight.data
        self.matrix = self.stored.T if isinstance(layer, Conv1D) else self.stored
        self.offset = None if layer.bias is None else layer.bias.data.float()

    def forward(self, x: Tensor) -> Tensor:
        dtype = torch.bfloat16 if cpu.has_bf16() else torch.float32
        parts = [x.to(dtype) @ rows.to(dtype).T for rows in self.matrix.split(1024)]
        return torch.cat(parts, -1).float() + (0 if self.offset is None else self.offset)


class Packer:
    """Packs one model's layers. `pulse` is called between them."""

    def __init__(self, model: Any, pulse: Callable[[], None]) -> None:
        self._model, self._pulse = model, pulse
        self._layers: dict[str, _Unpacked] = {}
        self._packed: dict[str, nn.Module] = {}
        head, self._head = model.get_output_embeddings(), ""
        for name, layer in list(model.named_modules()):
            if type(layer) in (nn.Linear, Conv1D):
                self._head = name if layer is head else self._head
                self._layers[name] = _Unpacked(name, layer)
                model.set_submodule(name, self._layers[name])
        self.weights = sum(layer.stored.numel() for layer in self._layers.values())
        _to_float(model)

    def round(self, predict: Callable[[], Tensor], saved: SavedWeights) -> Tensor:
        """Round the layers to int8 in the order that `predict` runs them, and give its result."""
        readers: list[_Unpacked] = []
        last = torch.empty(0)

        def flush() -> None:
            width = last.shape[-1]
            if readers and width % ROTATION == 0 and last.numel() > width:
                stack = rounded(last.reshape(-1, width), [(it.matrix, it.offset) for it in readers])
                saved.add(names := [it.name for it in readers], stack)
                self._keep(self._int8(names, stack))
            readers.clear()

        def saw(layer: Any, inputs: tuple[Tensor]) -> None:
            nonlocal last
            if inputs[0] is not last:
                flush()
            last = inputs[0]
            readers.append(layer)

        for layer in self._layers.values():
            layer.register_forward_pre_hook(saw)
        exact = predict()
        flush()
        return exact

    def restore(self, stacks: list[list[str]], saved: SavedWeights) -> bool:
        """Take the int8 layers from a saved copy, if all of it can be read."""

        def read(number: int) -> dict[str, nn.Module]:
            stack = saved.read(number)
            return {} if stack is None else self._int8(stacks[number], stack)

        if not stacks:
            return False
        # The kernels pack with one thread each. No work waits in the pool, to hold up an exit.
        loaders = min(torch.get_num_threads(), MOST_LOADERS)
        with ThreadPoolExecutor(loaders) as pool:
            for start in range(0, len(stacks), 4 * loaders):
                found = list(pool.map(read, range(len(stacks))[start : start + 4 * loaders]))
                if not all(found):
                    self._packed.clear()
                    return False
                for layers in found:
                    self._keep(layers)
        return True

    def finish(self, precision: str) -> None:
        """Pack the layers that are left in 16 bits, and put them all in the model."""
        for name, layer in self._layers.items():
            if name not in self._packed:
                coarse = precision == "bf16" and name != self._head
                plain = Bf16Linear if coarse else Fp16Linear
                self._keep({name: plain(layer.matrix.contiguous(), layer.offset)})
            self._model.set_submodule(name, self._packed[name])

    def _int8(self, names: list[str], source: Rounded) -> dict[str, nn.Module]:
        stack = Int8Stack(source, [len(self._layers[name].matrix) for name in names])
        layers: dict[str, nn.Module] = {it: Int8Linear(stack, n) for n, it in enumerate(names)}
        if self._head in layers:
            head = self._layers[self._head]
            layers[self._head] = Int8Head(layers[self._head], head.matrix, head.offset)
        return layers

    def _keep(self, layers: dict[str, nn.Module]) -> None:
        self._pulse()
        self._packed |= layers
        for name in layers:
            _page_out(self._layers[name].stored)


def _to_float(model: Any) -> None:
    """Full precision for what is left, except the table of embeddings, which can stay on disk."""
    embeddings = model.get_input_embeddings()
    table, embeddings.weight = embeddings.weight, None
    model.float()
    embeddings.weight = table
    embeddings.register_forward_hook(lambda _, __, rows: rows.float())


def _page_out(tensor: Tensor) -> None:
    """Weights are mapped from their file, and count as this process's memory once read."""
    if sys.platform == "linux" and _is_mapped_file(start := tensor.data_ptr()):
        first = -(-start // mmap.PAGESIZE) * mmap.PAGESIZE
        length = max(start + tensor.nbytes - first, 0) // mmap.PAGESIZE * mmap.PAGESIZE
        ctypes.CDLL(None).madvise(
            ctypes.c_void_p(first), ctypes.c_size_t(length), mmap.MADV_DONTNEED
        )


def _is_mapped_file(address: int) -> bool:
    """Such pages are read again if needed. Any others would come back as zeros."""
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            span, _, _, _, inode, *_ = line.split()
            low, high = span.split(b"-")
            if int(low, 16) <= address < int(high, 16):
                return inode != b"0"
    return False
