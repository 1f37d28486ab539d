"""For `/status`: whether each remote member and guard of the served panels answers."""

from collections.abc import Awaitable, Callable
from functools import partial

from moot import settings
from moot.a2a.direct import probe
from moot.a2a.parts import SAFEGUARD, guard_member, is_remote
from moot.panel import Panel
from moot.server.gateway import Gateway


def remote_probes(gateway: Gateway, main: str) -> dict[str, Callable[[], Awaitable[object]]]:
    """Parts of the `main` panel go by their usual names, and others as `panel/member`."""
    probes: dict[str, Callable[[], Awaitable[object]]] = {}
    guards = set()
    for name, plan in ({main: gateway.plan(main)} | gateway.plans).items():
        guard = plan.guard or settings.guard() or ""
        if is_remote(guard) and guard not in guards:
            guards.add(guard)
            title = SAFEGUARD if name == main else f"{name}/{SAFEGUARD}"
            probes[title] = partial(probe, guard_member(guard), as_guard=True)
        titles = {member.name: f"{name}/{member.name}" for member in plan.members}
        if name == main and isinstance(plan, Panel) and plan.reviewer:
            titles |= {plan.drafters[0].name: "processor", plan.reviewer.name: "critic"}
        probes |= {
            titles[it.name]: partial(probe, it) for it in plan.members if is_remote(it.model)
        }
    return probes
