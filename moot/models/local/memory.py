"""What the model has read: keys and values in blocks, shared by prompts that start alike."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

from torch import Tensor
from torch.nn.functional import pad

BLOCK = 512
# Blocks are read whole, since the fast matrix kernels copy a slice. They grow in small steps.
GROWTH = 64
# Sharing fewer tokens than this is not worth reading somebody else's block at every step.
WORTH_SHARING = 24
# Up to this many are copied if they have been read, so as not to keep a whole block for them.
WORTH_COPYING = 160

_serials = count()


class CacheBlock:
    """Keys and values of consecutive tokens, per layer, laid out as attention multiplies them.

    Keys are (heads, width, capacity), and values are (heads, capacity, width).
    """

    def __init__(self) -> None:
        self.serial = next(_serials)
        self.capacity = self.filled = 0
        self.layers: dict[int, tuple[Tensor, Tensor]] = {}

    def store(self, layer: int, at: int, keys: Tensor, values: Tensor) -> None:
        held = self.layers.get(layer)
        if held is None or held[1].shape[1] != self.capacity:
            old_keys, old_values = held or (keys[:, :, :0], values[:, :0])
            more = self.capacity - old_values.shape[1]
            held = self.layers[layer] = (
                pad(old_keys, (0, more)).contiguous(),
                pad(old_values, (0, 0, 0, more)).contiguous(),
            )
        tokens = values.shape[1]
        held[0].narrow(2, at, tokens).copy_(keys)
        held[1].narrow(1, at, tokens).copy_(values)
        self.filled = at + tokens

    def make_room(self, tokens: int) -> None:
        self.capacity = max(self.capacity, -(-tokens // GROWTH) * GROWTH)

    def head(self, tokens: int) -> "CacheBlock":
        """A copy of the first tokens."""
        copy = CacheBlock()
        copy.make_room(tokens)
        for layer, (keys, values) in self.layers.items():
            copy.store(layer, 0, keys[:, :, :tokens], values[:, :tokens])
        return copy


@dataclass
class Span:
    """The first `length` tokens of a block. Only the span that owns a block may add to it."""

    block: CacheBlock
    length: int
    owned: bool


@dataclass(eq=False)
class Context:
    """The tokens that one call has read so far, and where their keys and values are."""

    tokens: list[int] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    # The tokens up to here are never taken back, so others may share them.
    settled: int = 0

    def extend(self, tokens: list[int]) -> None:
        self.tokens += tokens
        left = len(tokens)
        while left:
            if not self.spans or not self.spans[-1].owned or self.spans[-1].length == BLOCK:
                self.spans.append(Span(CacheBlock(), 0, owned=True))
            last = self.spans[-1]
            taken = min(left, BLOCK - last.length)
            last.length += taken
            last.block.make_room(last.length)
            left -= taken

    def truncate(self, length: int) -> None:
        extra = len(self.tokens) - length
        del self.tokens[length:]
        while extra > 0:
            taken = min(extra, self.spans[-1].length)
            self.spans[-1].length -= taken
            extra -= taken
            if not self.spans[-1].length:
                self.spans.pop()


class Memory:
    """The contexts in use, and as many finished ones as fit in `limit` tokens."""

    def __init__(self, limit: int, shares: bool = True) -> None:
        self.limit = limit
        self.shares = shares
        self._live: list[Context] = []
        self._finished: list[Context] = []

    def in_use(self) -> int:
        return _size(self._live)

    def shared_with_live(self, tokens: list[int]) -> int:
        return max((_common(other, tokens) for other in self._live if self.shares), default=0)

    def open(self, tokens: list[int]) -> Context:
        """A context that holds the longest known start of `tokens`, short of the last token."""
        known = [*self._live, *reversed(self._finished)] if self.shares else []
        source = max(known, key=lambda other: _common(other, tokens), default=Context())
        context = Context(source.tokens[:], [Span(s.block, s.length, False) for s in source.spans])
        context.truncate(min(_common(source, tokens), len(tokens) - 1))
        if context.spans and (last := context.spans[-1]).length < BLOCK:
            in_use = any(span.block is last.block for live in self._live for span in live.spans)
            if not in_use or last.length <= min(last.block.filled, WORTH_COPYING):
                context.spans[-1] = Span(last.block.head(last.length), last.length, owned=True)
            elif last.length < WORTH_SHARING:
                context.truncate(len(context.tokens) - last.length)
        self._live.append(context)
        return context

    def close(self, context: Context, keep: int) -> None:
        """Remember the first `keep` tokens for later prompts."""
        self._live.remove(context)
        context.truncate(min(keep, len(context.tokens)))
        context.settled = len(context.tokens)
        if context.tokens:
            self._finished.append(context)

    def trim(self) -> None:
        """Forget the oldest finished contexts until the rest fit."""
        room = max(self.limit // 2, min(self.limit, self.in_use() + self.limit // 4))
        while self._finished and (
            len(self._finished) > 64 or _size([*self._live, *self._finished]) > room
        ):
            del self._finished[0]

    def clear(self) -> None:
        self._live.clear()
        self._finished.clear()


def _size(contexts: Iterable[Context]) -> int:
    return sum(block.capacity for block in {s.block for c in contexts for s in c.spans})


def _common(context: Context, tokens: list[int]) -> int:
    for index, (a, b) in enumerate(zip(context.tokens[: context.settled], tokens, strict=False)):
        if a != b:
            return index
    return min(context.settled, len(context.tokens), len(tokens))
