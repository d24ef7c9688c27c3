"""Replays steps through the real folding functions, in each of the three ways in which an agent gets them."""

from ctxbox.folding import compaction, folds
from ctxbox.folding.formats import INDEX_ARGUMENTS, SEARCH_TOOL
from ctxbox.folding.history import History, Item, MessageKind
from ctxbox.folding.ledger import MemoryArchive
from ctxbox.folding.policy import CLAUDE_CODE, CODEX_ARCHIVE, CODEX_GATEWAY, CompactionPolicy, Policy
from ctxbox.folding.replay.alone import Replay
from ctxbox.folding.replay.steps import Client, Compact, Part, part_of

_ROOM_TOKENS = 10_000  # a fold that leaves less than this below the limit is refused
_NEWEST_WORK_BYTES = 32_000  # one `ctx_read`


class ModReplay(Replay):
    """Claude Code with the mod. When a fold is refused at our window, the client's own applies until one succeeds."""

    def __init__(self, client: Client, policy: CompactionPolicy = CLAUDE_CODE) -> None:
        super().__init__(client)
        self._policy = policy
        self._archive = MemoryArchive()
        self._our_limit = min(policy.window_tokens - policy.reserved_tokens, client.compacts_at_tokens)
        self._limit = self._our_limit
        self._may_lower = True
        self._may_fold_early = True

    def fold(self, least_freed_tokens: int = 0) -> bool:
        """Fold now, if that can be done."""
        try:
            folded = compaction.fold(
                self.history,
                self._archive,
                policy=self._policy,
                max_tokens=self._limit - self._client.fixed_tokens - _ROOM_TOKENS,
                least_freed_tokens=least_freed_tokens,
            )
        except compaction.CannotFoldError:
            return False
        call = Item(MessageKind.CALL, call_id=folded.index.call_id, tool=SEARCH_TOOL, arguments=INDEX_ARGUMENTS)
        result = Item(MessageKind.RESULT, folded.index.text, call_id=folded.index.call_id)
        self.history = History([*folded.before, call, result, *folded.after])
        self._replace(self.history.items)
        self.accounts.folds += 1
        self._may_lower = self._may_fold_early = True
        return True

    def _before_request(self, *, is_cold: bool, at_prompt: bool) -> None:
        if at_prompt and self._may_lower:
            self._limit = self._our_limit
            due_tokens = self._policy.when_cold_tokens if is_cold else self._policy.between_turns_tokens
            if self._may_fold_early and due_tokens < self.tokens <= self._limit:
                self._may_fold_early = self.fold(self._policy.least_freed_tokens)
        if self.tokens > self._limit and not self.fold():
            self.accounts.refusals.append(self.accounts.calls)
            self._limit = self._client.compacts_at_tokens
            self._may_lower = False

    def _compact(self, step: Compact) -> None:
        was_prevented = step.was_full and self.accounts.folds > 0
        if not was_prevented and not self.fold():
            super()._compact(step)


class GatewayReplay(Replay):
    """An agent under `ctxbox wrap`. It keeps its whole history, and the gateway folds each request."""

    def __init__(self, client: Client, policy: Policy = CODEX_GATEWAY) -> None:
        super().__init__(client)
        self._policy = policy
        self._archive = MemoryArchive()
        self._fold = folds.UNFOLDED

    def _before_request(self, *, is_cold: bool, at_prompt: bool) -> None:
        fold = folds.advance(self.history, self._fold, self._policy, self._archive, search_tool="", cold=is_cold)
        if fold is not self._fold:
            self._fold = fold
            self._replace(folds.apply(self.history, fold))
            self.accounts.folds += 1

    def _after_summary(self, summarised: History) -> None:
        self._fold = folds.UNFOLDED

    def _compact(self, step: Compact) -> None:
        was_prevented = step.was_full and self.accounts.folds > 0
        if not was_prevented:
            super()._compact(step)


class ArchiveReplay(Replay):
    """Codex by default. After each summary it is given the index, and reads back its newest work once."""

    def __init__(self, client: Client, policy: Policy = CODEX_ARCHIVE) -> None:
        super().__init__(client)
        self._policy = policy
        self._archive = MemoryArchive()
        self._index = ""
        self._prompts_listed = 0

    def _after_summary(self, summarised: History) -> None:
        new = History(summarised.items[self._prompts_listed :])
        self._prompts_listed = sum(item.kind is MessageKind.PROMPT for item in summarised.items)
        try:
            self._index = compaction.archive_all(new, self._archive, earlier_index=self._index, policy=self._policy)
        except compaction.CannotFoldError:
            return
        self.accounts.folds += 1
        self._add(part_of(Item(MessageKind.NOTICE, self._index), self._client))
        self._read_back(self._newest_work(new))

    def _newest_work(self, history: History) -> Part:
        parts = []
        room = _NEWEST_WORK_BYTES
        for position in reversed(history.steps):
            item = history.items[position]
            room -= item.size_bytes
            if room < 0:
                break
            parts.append(self._parts[id(item)])
        text = "\n".join(part.item.text for part in parts)
        phrases = {phrase for part in parts for phrase in part.phrases}
        return Part(Item(MessageKind.RESULT, text), sum(part.tokens for part in parts), phrases)
