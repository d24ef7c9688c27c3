"""Takes out of a tool call what must not leave this machine, for the hook, for folds and for `ctxbox run`."""
