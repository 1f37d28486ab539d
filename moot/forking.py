"""A forked child inherits pools and locks, but none of the threads that serve or hold them."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def in_child(reset: Callable[[], object]) -> None:
    """Call `reset` in every child that this process forks."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=reset)


def thread_pool(threads: int, name: str) -> Callable[[], ThreadPoolExecutor]:
    """A function that gives this process's own pool."""
    pools = [ThreadPoolExecutor(threads, thread_name_prefix=name)]
    in_child(lambda: pools.append(ThreadPoolExecutor(threads, thread_name_prefix=name)))
    return lambda: pools[-1]
