"""How long a reply may be, and what an overflow teaches about how long a prompt may be."""

from moot.models.providers import Client
from moot.panel import Member

SMALLEST_WINDOW = 1024
# Where a model's ceiling is not known, a higher cap would most often be refused.
HIGHEST_UNSURE_CAP = 64_000


def output_cap(
    client: Client, member: Member, prompt_tokens: int, affordable: int | None, ceiling: int | None
) -> tuple[int | None, int]:
    """The cap to send, if one is needed, and the most tokens that the reply can then have."""
    ceiling = ceiling or client.learned.get("output_ceiling")
    ceiling = ceiling or client.profile.get("max_output_tokens")
    room = max(client.window_for(member) - prompt_tokens, client.reply_tokens(member))
    longest = min(room, ceiling or room)
    built_in = (getattr(client.model, name, None) for name in ("max_tokens", "max_output_tokens"))
    if wanted := member.max_output_tokens or next(filter(None, built_in), None):
        cap = min(wanted, longest, affordable or wanted)
    elif affordable and affordable < longest:
        cap = affordable if ceiling else min(affordable, HIGHEST_UNSURE_CAP)
    else:
        return None, longest
    return cap, cap


def learn_window(
    client: Client, member: Member, stated: int | None, believed: int, prompt_tokens: int
) -> bool:
    """Takes note of an overflow. True if a request made anew would be smaller."""
    learned = client.learned
    if stated and SMALLEST_WINDOW <= stated < (learned.get("window") or believed + 1):
        learned.note("window", stated)
    window = client.window_for(member)
    if window < believed or prompt_tokens > window - client.reply_tokens(member):
        return True
    # The window is as we thought, so this text has more tokens than it seemed; or none was named.
    guess = int(min(window, prompt_tokens) * (0.8 if stated else 0.5))
    guess = max(guess, SMALLEST_WINDOW) if prompt_tokens > SMALLEST_WINDOW else window
    if guess < window:
        learned.note("guessed_window", guess, is_sure=False)
    return guess < window


def silent_cut(client: Client, prompt_tokens: int, counted: int) -> int | None:
    """The window of a server that has dropped part of a prompt, as Ollama's /v1 does."""
    if client.endpoint.is_hosted or not client.endpoint.url or client.known_window:
        return None
    window = 1 << max(counted - 1, 0).bit_length()
    is_full = window >= SMALLEST_WINDOW and counted >= 0.98 * window
    return window if is_full and prompt_tokens > 2 * counted else None
