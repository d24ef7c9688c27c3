"""The programs that print what is in a file, by their names in lower case."""

# Each of these prints every line of the files that it is given.
WHOLE_PRINTERS = frozenset(["cat", "nl", "tac", "less", "more"])
# These show a file's own text, or a part of it.
VIEWERS = WHOLE_PRINTERS | {"bat", "head", "tail", "sed", "awk", "gawk", "diff", "type", "get-content", "gc"}
SEARCHERS = frozenset(["grep", "egrep", "fgrep", "rg", "ag", "select-string"])
# Their first operand is a pattern or a script, and the files follow it.
PATTERN_FIRST = SEARCHERS | {"sed", "awk", "gawk", "jq", "yq"}
# These print a file's contents in another form.
CONVERTERS = frozenset(
    [
        *("strings", "xxd", "od", "hexdump", "base64", "zcat", "dd"),
        *("cut", "sort", "uniq", "tr", "paste", "fold", "rev", "comm", "column"),
    ]
)
FILE_PRINTERS = VIEWERS | PATTERN_FIRST | CONVERTERS
