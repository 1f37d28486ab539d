"""`moot doctor`: tries everything a run needs, and says what to fix."""

import asyncio
from argparse import Namespace
from collections.abc import Awaitable

from langchain_core.messages import HumanMessage, SystemMessage

from moot.a2a.parts import is_remote, remote_parts, with_parts
from moot.cli.backend import overrides_in
from moot.errors import MootError, SetupError
from moot.guards.screening import screen_text
from moot.models.call import Call
from moot.models.prices import price_of
from moot.models.providers import client_for
from moot.panel import Member, Panel, model_name
from moot.prompts.forms import Form
from moot.protocol.replies import Draft
from moot.runs import Runs
from moot.settings import has_tracing_key, tracing_is_requested
from moot.text import one_line, printable, redact
from moot.tracing import set_up_tracing

MOST_WAITING_SECONDS = 3
PROBE_SECONDS = 120
_PROBE = [
    SystemMessage("Reply with one JSON object, and keep each field very short."),
    HumanMessage("Is two plus two four? Your `position` is Yes or No."),
]
_SETTINGS = ("base_url", "api_key_env", "context_window", "max_output_tokens", "reasoning_effort")


async def doctor(options: Namespace) -> int:
    # With MOOT_PARTS, the panel is the one that `moot serve` would split, seated as it would be.
    name = options.panel or ("validated" if remote_parts() else None)
    panel = overrides_in(options).panel(name)
    panel = with_parts({panel.name: panel}, panel.name)[panel.name]
    set_up_tracing()
    sharing: dict[tuple[object, ...], list[Member]] = {}
    for member in panel.members:
        settings = (member.model, *(getattr(member, it) for it in _SETTINGS))
        sharing.setdefault(settings, []).append(member)
    healthy = [
        await _check("store", _store()),
        await _check("guard", _guard(panel)),
        await _check("tracing", _tracing()),
    ]
    for members in sharing.values():
        title = f"{model_name(members[0].model)} ({', '.join(it.name for it in members)})"
        hottest = max(members, key=lambda it: -1 if it.temperature is None else it.temperature)
        healthy.append(await _check(title, _model(panel, hottest)))
    return 0 if all(healthy) else 1


async def _check(title: str, probe: Awaitable[str]) -> bool:
    try:
        healthy, finding = True, await probe
    except MootError as error:
        healthy, finding = False, str(error)
    print(printable(f"{'ok ' if healthy else 'FIX'}  {title}: {finding}"), flush=True)
    return healthy


async def _store() -> str:
    async with Runs.open() as runs:
        await runs.list(limit=1)
        await runs.store.change("", 0, {})  # Matches no run, but needs the right to write.
        return runs.store.database.location


async def _guard(panel: Panel) -> str:
    await screen_text("Should we ship on Friday?", panel.guard)
    return "loads and runs"


async def _tracing() -> str:
    if not tracing_is_requested():
        return "off (set LANGSMITH_TRACING=true and LANGSMITH_API_KEY to turn it on)"
    if not has_tracing_key():
        raise SetupError("LANGSMITH_TRACING is on, but nothing is sent. Set LANGSMITH_API_KEY.")
    from langsmith import Client
    from urllib3.util import Retry

    client = Client(timeout_ms=5000, retry_config=Retry(total=0), auto_batch_tracing=False)
    try:
        await asyncio.to_thread(lambda: list(client.list_projects(limit=1)))
    except Exception as error:
        said = one_line(redact(str(error)), 160)
        raise SetupError(f"{said} Check LANGSMITH_API_KEY and LANGSMITH_ENDPOINT.") from None
    return f"on, to {client.api_url}"


async def _model(panel: Panel, member: Member) -> str:
    if is_remote(member.model):
        from moot.a2a.direct import probe

        await probe(member)
        return "answers over A2A"
    (await client_for(member)).learned.forget()  # The server may have changed since.
    client, notes = await client_for(member), []
    form = Form(Draft, {"position": ["Yes", "No"]}, frozenset({"action"}), answer_words=20)
    call = Call(
        *(client, member, "doctor", form, panel.limits),
        on_text=lambda offset, text: None,
        on_wait=lambda reason, seconds: notes.append(reason),
        max_cost=panel.limits.max_cost / len(panel.members),
        most_waiting=MOST_WAITING_SECONDS,
    )
    try:
        # A local model's time may go on a download.
        async with asyncio.timeout(None if client.provider == "local" else PROBE_SECONDS):
            await call.reply(_PROBE)
    except TimeoutError:
        raise SetupError(f"No reply to a short question within {PROBE_SECONDS} s.") from None
    window, price = client.window_for(member), price_of(member)
    is_known = member.context_window or client.known_window
    rates = price.rates(0)
    cost = f"${rates.input:g} in and ${rates.output:g} out a million tokens"
    findings = [
        "answers",
        f"context of {window:,} tokens" + ("" if is_known else " (assumed: set `context_window`)"),
        (cost if rates.output else "free") + (" (assumed)" if price.is_assumed else ""),
    ]
    return "\n     ".join(["; ".join(findings), *dict.fromkeys(notes)])
