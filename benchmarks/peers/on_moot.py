"""moot as shipped: the default panel and limits, with the guard and checkpoints on."""

from importlib import import_module

from benchmarks.peers.contest import compete
from moot import aask
from moot.loading import collector_paused


async def decide(question: str, options: list[str], brief: bool = False) -> str:
    result = await aask(question, options=options, brief=brief)
    if result.decided_by not in ("consensus", "vote") or result.absent:
        raise RuntimeError(f"The run was {result.status}: {result.error or result.absent}")
    return result.answer or ""


def load() -> None:
    with collector_paused():  # As moot itself would at the first question. Peers load up front.
        for module in ("moot.graph", "moot.guards.injection.builtin", "langchain_google_genai"):
            import_module(module)


if __name__ == "__main__":
    load()
    compete(decide)
