"""Whether a request that failed is sent again, and after how long."""

import random
from collections import Counter
from dataclasses import dataclass, field

from moot.models.failures import Failure
from moot.models.providers import Client

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF = 60  # As a multiple of the first.
MOST_WAITING_SECONDS = 300
RATE_LIMITED_ATTEMPTS = 10
OUTAGE_ATTEMPTS = 12
FEW_ATTEMPTS = 3
TIMED_OUT_ATTEMPTS = 2


@dataclass
class Retries:
    client: Client
    most_seconds: float
    _attempts: Counter[str] = field(default_factory=Counter)
    _waited: float = 0

    def wait_after(self, failure: Failure) -> float | None:
        """The seconds to wait, or None to give up."""
        kind = failure.kind if failure.kind in ("rate_limit", "timeout") else "outage"
        self._attempts[kind] += 1
        tried = self._attempts[kind]
        backoff = FIRST_BACKOFF_SECONDS * min(2 ** (tried - 1), LONGEST_BACKOFF)
        wait = backoff * random.uniform(0.5, 1) if failure.wait is None else failure.wait
        self._waited += wait
        is_over = tried >= self._most_attempts(failure) or self._waited > self.most_seconds
        return None if is_over else wait

    @property
    def was_patient(self) -> bool:
        """Then a later phase should not wait as long again."""
        return self._attempts["outage"] > FEW_ATTEMPTS

    def _most_attempts(self, failure: Failure) -> int:
        endpoint = self.client.endpoint
        match failure.kind:
            case "rate_limit":
                return RATE_LIMITED_ATTEMPTS
            case "timeout":
                return TIMED_OUT_ATTEMPTS if endpoint.provider.retries_timeouts else 1
            case "overload":
                return OUTAGE_ATTEMPTS
            case "server_error":
                return OUTAGE_ATTEMPTS if endpoint.is_hosted else FEW_ATTEMPTS
            case "unreachable":
                # One's own server that has never answered was most likely never started.
                is_outage = endpoint.is_hosted or self.client.learned.has_answered
                return OUTAGE_ATTEMPTS if is_outage else FEW_ATTEMPTS
        return 1
