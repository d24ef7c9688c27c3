"""An archive and an agent for tests of folding."""

import re
import uuid
from dataclasses import replace

from ctxbox.folding import compaction
from ctxbox.folding.history import History, Item, MessageKind
from ctxbox.folding.index import handle_in
from ctxbox.folding.keeping import user_kind
from ctxbox.folding.ledger import MemoryArchive
from ctxbox.folding.policy import CLAUDE_CODE

KEEP_LITTLE = replace(CLAUDE_CODE, keep_tokens=200)


class Archive(MemoryArchive):
    def __init__(self):
        super().__init__()
        self.batches = []
        self.is_down = False

    def store(self, batch):
        if self.is_down:
            raise ConnectionError
        self.batches.append(batch)
        return super().store(batch)

    def reachable_from(self, text):
        """The text, and all that a model could read by the handle in its index."""
        found = re.search(r'folded calls #1\S* out of [^"]*"(out_\w+)#(\d+)', text)
        numbers = range(1, int(found[2]) + 1) if found else ()
        return "\n".join([text, *(self.read(f"{found[1]}#{number}") for number in numbers)])


class Agent:
    """A client that really replaces its history at a fold, and keeps nothing else."""

    def __init__(self, archive=None, policy=KEEP_LITTLE):
        self.archive = archive or Archive()
        self.policy = policy
        self.items = []
        self.index = ""

    def prompt(self, text, **fields):
        self.items.append(Item(user_kind(text, None), text, **fields))
        return self

    def reply(self, text):
        self.items.append(Item(MessageKind.REPLY, text))
        return self

    def call(self, tool, result="", *, failed=False, images=(), **arguments):
        call_id = f"toolu_{uuid.uuid4().hex}"
        self.items.append(Item(MessageKind.CALL, call_id=call_id, tool=tool, arguments=arguments))
        self.items.append(Item(MessageKind.RESULT, result, call_id=call_id, failed=failed, images=images))
        return self

    def fold(self, **options):
        """Does enough work to fill the part that is kept, then folds. Returns the index."""
        if self.items[-1].kind is MessageKind.REPLY:
            self.prompt("Carry on with the rest of it")
        self.call("Read", "newest " * self.policy.keep_tokens, file_path="newest.txt")
        self.folded = compaction.fold(History(self.items), self.archive, policy=self.policy, **options)
        self.index = self.folded.index.text
        call_id = f"toolu_{self.folded.index.call_id}"
        call = Item(MessageKind.CALL, call_id=call_id, tool="mcp__ctxbox__ctx_search")
        result = Item(MessageKind.RESULT, self.index, call_id=call_id)
        self.items = [*self.folded.before, call, result, *self.folded.after]
        return self.index

    def address(self, wanted):
        return f"{handle_in(self.index)}#{wanted}"

    @property
    def staying(self):
        """The text of the context, without the index."""
        return "\n".join(item.text or str(item.arguments) for item in self.items if item.text != self.index)
