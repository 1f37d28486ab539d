"""int8 weights: exact sums on any CPU, and a copy on disk that can only ever save time."""

import errno
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from benchmarks import AVX2
from tests.local.models import load_batch, save_tiny

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")


@pytest.fixture(autouse=True)
def assets(home, monkeypatch, one_thread):
    from moot.models.local import cpu

    if "int8" not in cpu.precisions():
        pytest.skip("This CPU has no int8 kernels.")
    monkeypatch.setenv("MOOT_LOCAL_PRECISION", "int8")
    monkeypatch.setattr("moot.models.local.saved.SMALLEST", 0)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(home / "assets"))
    return home / "assets" / "moot"


@pytest.fixture
def load(monkeypatch):
    """Loads a model, and gives its precision, its predictions and whether it had to be rounded."""
    import torch

    from moot.models.local import layers
    from moot.models.local.memory import Context
    from moot.models.local.runners import StepInput

    rounded, calls = layers.rounded, []
    monkeypatch.setattr(layers, "rounded", lambda *it: calls.append(1) or rounded(*it))

    def load(folder):
        calls.clear()
        batch, context = load_batch(folder), Context()
        context.extend(list(range(30)))
        with torch.inference_mode():
            [logits] = batch.run([StepInput(context, 30, 5)])
        precision = batch.weights.precision
        return SimpleNamespace(precision=precision, logits=logits.tolist(), rounded=bool(calls))

    return load


@pytest.mark.parametrize("kind", ["llama", "gpt2", "mixtral"])
def test_a_second_load_rounds_nothing_and_predicts_the_same(tiny, load, kind):
    first, second = load(folder := tiny(kind)), load(folder)
    assert (first.rounded, second.rounded, second.precision) == (True, False, "int8")
    assert second.logits == first.logits


@pytest.mark.parametrize("name", ["index.json", "0.safetensors", "8.safetensors"])
@pytest.mark.parametrize("left", [None, 0, 0.5])
def test_a_damaged_copy_is_made_again(tiny, load, assets, name, left):
    first = load(folder := tiny())
    [path] = assets.rglob(name)
    path.unlink() if left is None else os.truncate(path, int(path.stat().st_size * left))
    second, third = load(folder), load(folder)
    assert (second.rounded, third.rounded) == (True, False)
    assert first.logits == second.logits == third.logits


def test_changed_weights_replace_the_copy(tiny, load, assets):
    first = load(folder := tiny())
    save_tiny(folder, "llama", initializer_range=0.05)
    second = load(folder)
    assert second.rounded and second.logits != first.logits
    assert len(list(assets.rglob("index.json"))) == 1


@pytest.mark.parametrize("change", ["torch.__version__", "moot.models.local.cpu.has_vnni"])
def test_a_copy_made_for_other_kernels_is_not_used(tiny, load, monkeypatch, change):
    from moot.models.local import cpu

    if change.endswith("vnni") and not cpu.has_vnni():
        pytest.skip("This CPU has one kind of int8 kernel.")
    load(folder := tiny())
    monkeypatch.setattr(change, (lambda: False) if change.endswith("vnni") else "2.99.0")
    assert load(folder).rounded


def test_a_process_leaves_alone_the_copy_that_another_is_writing(tiny, load, assets, caplog):
    first = load(folder := tiny())
    [index] = assets.rglob("index.json")
    index.unlink()
    before = {path: path.stat().st_mtime_ns for path in index.parent.iterdir()}
    with FileLock(f"{index.parents[1]}.lock"):
        second = load(folder)
    assert second.rounded and second.logits == first.logits
    assert before == {path: path.stat().st_mtime_ns for path in index.parent.iterdir()}
    assert "Can't keep" not in caplog.text


@pytest.mark.parametrize("fault", ["unwritable", "nearly full", "fills up"])
def test_a_disk_that_takes_no_copy_costs_only_a_warning(
    tiny, load, assets, monkeypatch, caplog, fault
):
    from moot.models.local import saved

    def save_three(tensors, path, save=saved.save_file):
        if path.stem == "3":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        save(tensors, path)

    first = load(folder := tiny())
    shutil.rmtree(assets)
    if fault == "unwritable":
        assets.touch()
    elif fault == "nearly full":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    else:
        monkeypatch.setattr(saved, "save_file", save_three)
    assert load(folder).logits == first.logits
    assert caplog.text.count("set HF_ASSETS_CACHE") == 1
    assert not list(assets.rglob("*.safetensors"))


def test_int8_is_given_up_once_for_a_model_that_it_changes(tiny, load, assets, monkeypatch):
    monkeypatch.delenv("MOOT_LOCAL_PRECISION")
    monkeypatch.setattr("moot.models.local.weights._gpu", lambda: None)
    first, second = load(folder := tiny(initializer_range=1.0)), load(folder)
    assert first.precision == second.precision != "int8"
    assert (first.rounded, second.rounded) == (True, False)
    assert not list(assets.rglob("*.safetensors"))
    monkeypatch.setenv("MOOT_LOCAL_PRECISION", "int8")
    assert load(folder).precision == "int8"


def test_the_likeliest_tokens_get_exact_scores():
    import torch

    from moot.models.local.int8 import Int8Head, Int8Linear, Int8Stack, rounded

    torch.manual_seed(0)
    x, weight, bias = torch.randn(1, 20, 64), torch.randn(500, 64), torch.randn(500)
    rough = Int8Linear(Int8Stack(rounded(x[0], [(weight, bias)]), [500]), 0)
    best = (x @ weight.T + bias).topk(10)
    assert (rough(x).gather(-1, best.indices) - best.values).abs().max() > 0.01
    torch.testing.assert_close(
        Int8Head(rough, weight, bias)(x).gather(-1, best.indices), best.values
    )


# Rotated, one large channel becomes 64 equal ones: the worst case for sums of 16 bits.
WITH_AVX2 = """
import torch
from moot.models.local import cpu, int8

assert not cpu.has_vnni() and cpu.precisions() == ["int8", "fp16", "fp32"], cpu.precisions()
weight = torch.eye(64)
sample = torch.cat([weight, -weight])
stack = int8.Int8Stack(int8.rounded(sample, [(weight, None)]), [64])
torch.testing.assert_close(stack.output(sample, 0), sample, atol=0.02, rtol=0)
"""


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="AVX2 is x86's.")
def test_avx2_kernels_are_chosen_when_vnni_is_hidden_and_their_sums_do_not_overflow():
    command = [sys.executable, "-c", WITH_AVX2]
    done = subprocess.run(command, env=os.environ | AVX2, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
