"""Loads a model in the fastest precision that this hardware has and the model tolerates."""

import gc
import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from moot import settings
from moot.errors import SetupError
from moot.models.local import cpu
from moot.models.local.checkpoint import Checkpoint
from moot.models.local.layers import Packer
from moot.models.local.saved import SavedWeights

# int8 is given up if it moves more than this share of next-token probability, on average.
TOLERANCE = 0.035


@dataclass(frozen=True)
class Weights:
    model: Any
    precision: str
    device: torch.device
    cache_dtype: torch.dtype
    # Up to about here, a step's time goes on reading the weights, and one more token costs little.
    cheap_tokens: int = 24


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

    choices = cpu.precisions()
    if forced := settings.local_precision():
        if forced not in choices:
            raise SetupError(
                f"MOOT_LOCAL_PRECISION is {forced!r}. On this CPU, set it to one of"
                f" {', '.join(choices)}, or unset it."
            )
    elif gpu := _gpu():
        device, dtype = gpu
        return Weights(read(dtype).to(device), str(dtype).removeprefix("torch."), device, dtype)

    device, sample = torch.device("cpu"), _sample(checkpoint)
    cheap_tokens = 24 if cpu.has_vnni() else 4
    for precision in [forced] if forced else choices:
        if precision == "fp32":
            break
        model = read("auto")
        try:
            packer = Packer(model, pulse)
            if precision == "int8":
                saved = SavedWeights(checkpoint.source, folder, sample)
                suits = _to_int8(model, packer, sample, saved, math.inf if forced else TOLERANCE)
            else:
                packer.finish(precision)
                _predict(model, sample[:, :8])
                suits = True
        except (AttributeError, RuntimeError):  # The model uses its layers' weights itself.
            break
        if suits:
            half = torch.bfloat16 if precision != "fp16" and cpu.has_bf16() else torch.float16
            return Weights(model, precision, device, half, cheap_tokens)
        del model, packer
        gc.collect()
    return Weights(read(torch.float32), "fp32", device, torch.float32)


def _to_int8(
    model: Any, packer: Packer, sample: Tensor, saved: SavedWeights, tolerance: float
) -> bool:
    """Whether the model is now in int8, with predictions that moved no more than `tolerance`."""
    if index := saved.index():
        if index.drift > tolerance:
            return False
        if packer.restore(index.stacks, saved):
            packer.finish("int8")
            return True
    with saved.writing(packer.weights):
        exact = packer.round(lambda: _predict(model, sample), saved)
        packer.finish("int8")
        drift = float((exact - _predict(model, sample)).abs().sum(-1).mean().nan_to_num(2)) / 2
        saved.finish(drift, usable=drift <= tolerance)
    return drift <= tolerance


def _predict(model: Any, tokens: Tensor) -> Tensor:
    logits: Tensor = model(input_ids=tokens, use_cache=False).logits[0]
    return logits.softmax(-1)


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
