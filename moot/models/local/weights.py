"""Loads a model in the fastest precision that this hardware has and the model tolerates."""

import ctypes
import gc
import mmap
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

from moot import settings
from moot.errors import SetupError
from moot.models.local.checkpoint import Checkpoint
from moot.models.local.linear import ROTATION, Bf16Linear, Fp16Linear, Int8Input, Int8Linear

# int8 is given up if it moves more than this share of next-token probability, on average.
INT8_TOLERANCE = 0.035


@dataclass(frozen=True)
class Weights:
    model: Any
    precision: str
    device: torch.device
    cache_dtype: torch.dtype


def precisions() -> list[str]:
    """What this CPU can run, fastest first."""
    has = torch.cpu.get_capabilities().get
    onednn = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
    usable = {
        "int8": onednn and (has("avx512_vnni") or has("avx_vnni")),
        "bf16": onednn and (has("avx512_bf16") or has("amx_bf16")),
        "fp16": has("avx2") and "fbgemm" in torch.backends.quantized.supported_engines,
        "fp32": True,
    }
    return [name for name, works in usable.items() if works]


def load(checkpoint: Checkpoint, folder: Path, pulse: Callable[[], None]) -> Weights:
    """`pulse` is called between layers, so that the caller can stop a long load."""

    def read(dtype: torch.dtype | str) -> Any:
        pulse()
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, trust_remote_code=False, output_loading_info=True
        )
        model, report = loaded
        if missing := report["missing_keys"]:
            raise ValueError(f"its weights lack {min(missing)}")
        return model.eval().requires_grad_(False)

    choices = precisions()
    if forced := settings.local_precision():
        if forced not in choices:
            raise SetupError(
                f"MOOT_LOCAL_PRECISION is {forced!r}. On this CPU, set it to one of"
                f" {', '.join(choices)}, or unset it."
            )
    elif gpu := _gpu():
        device, dtype = gpu
        return Weights(read(dtype).to(device), str(dtype).removeprefix("torch."), device, dtype)

    cpu = torch.device("cpu")
    for precision in [forced] if forced else choices:
        if precision == "fp32":
            break
        model = read("auto")
        try:
            drift = _pack(model, precision, _sample(checkpoint), pulse)
        except (AttributeError, RuntimeError):  # The model uses its layers' weights itself.
            break
        if forced or drift <= INT8_TOLERANCE:
            fast_bf16 = precision != "fp16" and "bf16" in choices
            return Weights(model, precision, cpu, torch.bfloat16 if fast_bf16 else torch.float32)
        del model
        gc.collect()
    return Weights(read(torch.float32), "fp32", cpu, torch.float32)


def _gpu() -> tuple[torch.device, torch.dtype] | None:
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if native else torch.float16
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float16
    return None


def _sample(checkpoint: Checkpoint) -> Tensor:
    text = files(__package__).joinpath("sample.txt").read_text(encoding="utf-8")
    question, answer = text.split("\n\n", 1)
    tokens = checkpoint.chat_tokens([{"role": "user", "content": question}])
    tokens += checkpoint.tokenizer.encode(answer, add_special_tokens=False)
    return torch.tensor([tokens[: checkpoint.context_window]])


class _Unpacked(nn.Module):
    """A linear layer as it was stored, whose weights stay on disk except while it runs."""

    def __init__(self, name: str, layer: Any, packer: "_Packer") -> None:
        super().__init__()
        self.name = name
        self.stored: Tensor = layer.weight.data
        self.matrix = self.stored.T if isinstance(layer, Conv1D) else self.stored
        self.offset = None if layer.bias is None else layer.bias.data.float()
        self.packer = packer

    def forward(self, x: Tensor) -> Tensor:
        self.packer.saw(self, x)
        dtype = self.packer.dtype
        parts = [x.to(dtype) @ rows.to(dtype).T for rows in self.matrix.split(1024)]
        return torch.cat(parts, -1).float() + (0 if self.offset is None else self.offset)


class _Packer:
    """Packs the layers in the order that they run, so that one is in memory twice at most."""

    def __init__(self, pulse: Callable[[], None]) -> None:
        self.pulse = pulse
        self.dtype = torch.bfloat16 if "bf16" in precisions() else torch.float32
        self.packed: dict[str, nn.Module] = {}
        self._input: Tensor | None = None
        self._readers: list[_Unpacked] = []

    def saw(self, layer: _Unpacked, x: Tensor) -> None:
        if x is not self._input:
            self.flush()
        self._input = x
        self._readers.append(layer)

    def flush(self) -> None:
        """Pack, as int8, the layers that read the last input."""
        x, readers, self._readers = self._input, self._readers, []
        if x is not None and readers and x.shape[-1] % ROTATION == 0 and x.numel() > x.shape[-1]:
            source = Int8Input(x.reshape(-1, x.shape[-1]), [layer.matrix for layer in readers])
            for layer in readers:
                self.keep(layer, Int8Linear(layer.matrix, layer.offset, source))

    def keep(self, layer: _Unpacked, packed: nn.Module) -> None:
        self.pulse()
        self.packed[layer.name] = packed
        _page_out(layer.stored)


def _pack(model: Any, precision: str, sample: Tensor, pulse: Callable[[], None]) -> float:
    """Replace the model's linear layers. Returns how far int8 moved its predictions."""
    packer = _Packer(pulse)
    head = model.get_output_embeddings()
    layers = [
        _Unpacked(name, layer, packer)
        for name, layer in model.named_modules()
        if type(layer) in (nn.Linear, Conv1D)
    ]
    for layer in layers:
        if model.get_submodule(layer.name) is head:
            # Rounding here would go straight into the choice of token.
            packer.keep(layer, Fp16Linear(layer.matrix.contiguous(), layer.offset))
        model.set_submodule(layer.name, packer.packed.get(layer.name, layer))
    _to_float(model)

    def predict() -> Tensor:
        logits: Tensor = model(input_ids=sample, use_cache=False).logits[0]
        return logits.softmax(-1)

    exact = predict() if precision == "int8" else None
    packer.flush()
    plain = Bf16Linear if precision == "bf16" else Fp16Linear
    for layer in layers:
        if layer.name not in packer.packed:
            packer.keep(layer, plain(layer.matrix.contiguous(), layer.offset))
        model.set_submodule(layer.name, packer.packed[layer.name])
    rounded = predict()
    return 0.0 if exact is None else float((exact - rounded).abs().sum(-1).mean()) / 2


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
