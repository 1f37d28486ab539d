"""Two ways to run a model over several calls: packed into one pass, or one call at a time."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from moot.models.local import attention
from moot.models.local.memory import Context, Memory
from moot.models.local.weights import Weights

CPU_CACHE_BYTES = 1_300_000_000


@dataclass(frozen=True)
class StepInput:
    """The last `new` tokens of a context are unread, and the last `wanted` need predictions."""

    context: Context
    new: int
    wanted: int


class _WantedOnly(nn.Module):
    """The last layer's MLP. No later token reads its output, so most of a prompt can skip it."""

    def __init__(self, mlp: nn.Module) -> None:
        super().__init__()
        self.mlp = mlp
        self.wanted: Tensor | None = None

    def forward(self, x: Tensor) -> Any:
        if self.wanted is None or len(self.wanted) == x.shape[1]:
            return self.mlp(x)
        return torch.zeros_like(x).index_copy_(1, self.wanted, self.mlp(x[:, self.wanted]))


class PackedRunner:
    """One forward pass serves every call, and calls share the prefixes they have in common."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._last_mlp: _WantedOnly | None = None

    def shorten_last_layer(self) -> None:
        """Only for a plain MLP: a mixture of experts may take or return more."""
        layers = getattr(self.weights.model.get_decoder(), "layers", None)
        if layers and type(getattr(layers[-1], "mlp", None)).__name__.endswith("MLP"):
            mlp = layers[-1].mlp
            if len(inspect.signature(mlp.forward).parameters) == 1 and not hasattr(mlp, "experts"):
                self._last_mlp = layers[-1].mlp = _WantedOnly(mlp)

    def __call__(self, feeds: list[StepInput]) -> list[Tensor]:
        """For each feed, the logits of its wanted tokens."""
        ordered = sorted(feeds, key=lambda feed: attention.Packing.order(feed.context))
        packing = attention.Packing([(f.context, f.new) for f in ordered], self.weights.cache_dtype)
        tokens: list[int] = []
        keep: list[int] = []
        found = {}
        for feed in ordered:
            tokens += feed.context.tokens[-feed.new :]
            found[feed.context] = slice(len(keep), len(keep) + feed.wanted)
            keep += range(len(tokens) - feed.wanted, len(tokens))
        device = self.weights.device
        wanted = torch.tensor(keep or [0], device=device)
        if self._last_mlp:
            self._last_mlp.wanted = wanted
        output = self.weights.model(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([packing.positions], device=device),
            logits_to_keep=wanted,
            use_cache=False,
            packing=packing,
        )
        logits = output.logits[0].float().cpu()
        return [logits[found[feed.context]] for feed in feeds]

    def forget(self, context: Context) -> None:
        """Its keys and values go with the context."""


class SeparateRunner:
    """Each call keeps the model's own cache. Slower, but it asks nothing of the architecture."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        accepted = inspect.signature(weights.model.forward).parameters
        names = ("cache", "past_key_values", "cache_params", "state")
        self._cache_name = next((name for name in names if name in accepted), None)
        self._only_last = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}
        self._caches: dict[Context, Any] = {}

    def __call__(self, feeds: list[StepInput]) -> list[Tensor]:
        return [self._read(feed) for feed in feeds]

    def forget(self, context: Context) -> None:
        self._caches.pop(context, None)

    def _read(self, feed: StepInput) -> Tensor:
        tokens, cache = feed.context.tokens, self._caches.get(feed.context)
        # Recurrent layers may take only one token at a time once they have a state.
        parts = [tokens] if cache is None else [[token] for token in tokens[-feed.new :]]
        for part in parts:
            held = {self._cache_name: cache} if self._cache_name and cache is not None else {}
            ids = torch.tensor([part], device=self.weights.device)
            output = self.weights.model(input_ids=ids, use_cache=True, **held, **self._only_last)
            cache = output.get(self._cache_name)
        self._caches[feed.context] = cache
        logits: Tensor = output.logits[0, -1:][: feed.wanted]
        return logits.float().cpu()


def choose_runner(weights: Weights) -> tuple[PackedRunner | SeparateRunner, Memory]:
    """Pack calls together if a trial shows that the model allows it."""
    model = weights.model
    native = model.config._attn_implementation
    kinds = set(getattr(model.config.get_text_config(), "layer_types", None) or ())
    if kinds <= {"full_attention", "sliding_attention"} and model.is_backend_compatible():
        try:
            if token_bytes := _try_packing(weights):
                runner = PackedRunner(weights)
                runner.shorten_last_layer()
                return runner, Memory(_cache_bytes(weights.device) // token_bytes)
        except (AttributeError, TypeError, ValueError, RuntimeError):
            pass
        model.set_attn_implementation(native)
    return SeparateRunner(weights), Memory(8192, shares=False)


def _try_packing(weights: Weights) -> int:
    """The bytes that a token takes in the cache, or 0 if packing changes the predictions."""
    tokens = list(range(40, 52))
    ids = torch.tensor([tokens], device=weights.device)
    expected = weights.model(input_ids=ids, use_cache=False).logits[0, -4:].float().cpu()
    weights.model.set_attn_implementation(attention.NAME)
    run = PackedRunner(weights)
    context, other = Context(), Context()
    other.extend(list(range(60, 70)))
    context.extend(tokens[:-4])
    run([StepInput(other, 10, 0), StepInput(context, len(tokens) - 4, 0)])
    context.extend(tokens[-4:])
    other.extend([70])
    found, _ = run([StepInput(context, 4, 4), StepInput(other, 1, 1)])
    spread = (expected - expected.mean(-1, keepdim=True)).norm()
    if not (found - expected).norm() < 0.2 * spread:
        return 0
    block = context.spans[0].block
    return (
        sum(keys.nbytes + values.nbytes for keys, values in block.layers.values()) // block.capacity
    )


def _cache_bytes(device: torch.device) -> int:
    return torch.cuda.mem_get_info()[0] // 2 if device.type == "cuda" else CPU_CACHE_BYTES
