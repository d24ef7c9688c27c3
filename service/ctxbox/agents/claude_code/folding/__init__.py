"""How Claude Code folds: a mod, `mod.js`, answers its compactions with a plan from `ctxbox fold`."""

VERSION = 1  # of what the mod and the command say to each other; `mod.js` has the same number
READ_TOOL = "mcp__ctxbox__ctx_read"
SEARCH_TOOL = "mcp__ctxbox__ctx_search"
