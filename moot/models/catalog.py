"""A hosted model's list prices and window, from the data that `genai-prices` bundles."""

import os
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

from moot.loading import collector_paused
from moot.models.cache import DiskCache

_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


@dataclass(frozen=True)
class Rates:
    """US dollars per million tokens, for a prompt of more than `above` tokens."""

    above: float
    input: float
    output: float
    cache_read: float
    cache_write: float


@dataclass(frozen=True)
class Tariff:
    tiers: tuple[Rates, ...]
    since: date | None = None
    hours: tuple[time, time] | None = None

    def applies(self, now: datetime) -> bool:
        if self.hours is None:
            return self.since is None or now.date() >= self.since
        (start, end), clock = self.hours, now.timetz()
        return start <= clock < end if start <= end else not end <= clock < start


@dataclass(frozen=True)
class Listing:
    tariffs: tuple[Tariff, ...] = ()
    """None, if the model is not listed. Of those that apply, the last one holds."""
    window: int | None = None
    edition: int = 0
    search_fee: float | None = None
    """US dollars for one search of the web."""

    @property
    def tiers(self) -> tuple[Rates, ...]:
        now = datetime.now(UTC)
        current = [tariff for tariff in self.tariffs if tariff.applies(now)] or self.tariffs[:1]
        return current[-1].tiers if current else ()


@lru_cache(maxsize=1024)
def listing(vendor: str, address: str | None, model_id: str) -> Listing:
    """Saved on disk, since loading the library would hold up a run's first request by 0.3 s."""
    key = f"{vendor} {address} {model_id}"
    saved = _saved().read().get(key)
    if saved is None or saved.edition != _edition():
        _saved().write(key, saved := _look_up(vendor, address, model_id))
    return saved


@cache
def _saved() -> DiskCache[Listing]:
    return DiskCache("prices-1.json", dict[str, Listing])


@cache
def _edition() -> int:
    """Changes when the library is upgraded."""
    spec = find_spec("genai_prices")
    return os.stat(spec.origin).st_mtime_ns if spec and spec.origin else 0


def _look_up(vendor: str, address: str | None, model_id: str) -> Listing:
    with collector_paused():
        from genai_prices.data_snapshot import get_snapshot

        snapshot = get_snapshot()
    # A router or a gateway that is not listed passes on the price of the model's maker.
    maker, _, name = model_id.lower().rpartition("/")
    guesses: list[tuple[str, str | None, str | None]] = []
    guesses += [(model_id, None, address)] if address else []
    guesses += [(model_id, vendor or None, None)]
    if vendor in ("openrouter", "openai", ""):
        guesses += [(it, maker or None, None) for it in (name, name.replace(".", "-"))]
    for model_ref, provider_id, url in guesses:
        try:
            model = snapshot.find_provider_model(model_ref, None, provider_id, url)[1]
        except LookupError:
            continue
        fee = _search_fee(model.prices)
        return Listing(_tariffs(model.prices), model.context_window, _edition(), fee)
    return Listing(edition=_edition())


def _search_fee(prices: Any) -> float | None:
    latest = prices[-1].prices if isinstance(prices, list) else prices
    return _at(getattr(latest, "web_searches_kcount", None), 0) / 1000 or None


def _tariffs(prices: Any) -> tuple[Tariff, ...]:
    if not isinstance(prices, list):
        return (Tariff(_tiers(prices)),)
    tariffs = []
    for price in prices:
        when = price.constraint
        hours = (when.start_time, when.end_time) if hasattr(when, "start_time") else None
        tariffs.append(Tariff(_tiers(price.prices), getattr(when, "start_date", None), hours))
    return tuple(tariffs)


def _tiers(price: Any) -> tuple[Rates, ...]:
    sent, received, read, written = rates = [getattr(price, name) for name in _RATES]
    starts = {-1, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))}
    rates = [sent, received, sent if read is None else read, written or sent]
    return tuple(Rates(start, *(_at(rate, start) for rate in rates)) for start in sorted(starts))


def _at(rate: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(rate, "base", rate) or 0)
