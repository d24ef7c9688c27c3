"""When to fold and how much to keep, for each agent. The sizes were chosen by the replay in `benchmarks/folding.py`."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Each fold costs a rewrite of the provider's cache, so folds are few, unless that cache has expired."""

    bytes_per_token: float
    keep_tokens: int = 45_000  # the newest work, which stays as it is
    index_bytes: int = 64_000  # the limit. Only the outcomes of very many prompts fill it
    quotes_results: bool = True  # False where the index has the user's or the developer's voice

    # In the gateway, a fold is due when this much has gathered ahead of the part that is kept.
    batch_tokens: int = 42_000
    batch_at_prompt_tokens: int = 34_000  # between turns, the model loses no thinking that it is in the midst of
    batch_when_cold_tokens: int = 20_000

    def tokens(self, size_bytes: float) -> int:
        return round(size_bytes / self.bytes_per_token)


@dataclass(frozen=True, kw_only=True)
class CompactionPolicy(Policy):
    """For an agent whose compactions we answer. These sizes are of the whole context, as the agent counts it."""

    window_tokens: int  # what the agent is told that its window is
    reserved_tokens: int  # the agent compacts this far below its window
    between_turns_tokens: int  # a turn that ends above this is followed by a fold
    when_cold_tokens: int  # a prompt that arrives above this, after the cache has expired, is preceded by one
    least_freed_tokens: int  # neither of those two is worth it for less


CLAUDE_CODE = CompactionPolicy(
    bytes_per_token=3,
    keep_tokens=30_000,
    window_tokens=170_000,
    reserved_tokens=33_000,
    between_turns_tokens=100_000,
    when_cold_tokens=80_000,
    least_freed_tokens=8_000,
)
CODEX_GATEWAY = Policy(bytes_per_token=4.4)
# Codex makes its own summary, and a hook then restores the index in the developer's voice.
CODEX_ARCHIVE = Policy(bytes_per_token=4.4, index_bytes=28_000, quotes_results=False)
