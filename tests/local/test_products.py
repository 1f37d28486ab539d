"""Each way to attend gives what plain attention gives."""

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("new", [1, 5, 200])
@pytest.mark.parametrize("scores", [1 << 20, 1])
def test_cached_attention_matches_plain(monkeypatch, one_thread, dtype, new, scores):
    from moot.models.local.attention import Packing
    from moot.models.local.memory import Context

    monkeypatch.setattr("moot.models.local.attention.CPU_SCORES", scores)
    torch.manual_seed(0)
    query, key, value = (torch.randn(heads, 700, 16) for heads in (6, 3, 3))
    context = Context()
    for part in (slice(0, 700 - new), slice(700 - new, 700)):
        context.extend([0] * (size := part.stop - part.start))
        packing = Packing([(context, size)], dtype)
        found = packing.attend(0, query[:, part] / 4, key[:, part], value[:, part], 0)
    expected = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, is_causal=True, enable_gqa=True
    )[:, -new:].transpose(0, 1)
    assert (found - expected).norm() < 10 * torch.finfo(dtype).eps * expected.norm()
