"""An archive for tests of folding."""

import re

from ctxbox.folding.ledger import MemoryArchive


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
