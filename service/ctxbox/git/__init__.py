"""Everything that ctxbox knows about git: its folders, config, index and history, and a project's id."""
