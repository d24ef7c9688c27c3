"""Undoes factoring as a reader would, from what the docs say."""

import re


def expanded(rows):
    """`a/{b, c}` as `a/b` and `a/c`."""
    items = []
    for row in rows:
        braces = re.fullmatch(r"([^{}]*[/\\:])\{([^{}]*, [^{}]*)\}", row)
        items += [braces[1] + rest for rest in braces[2].split(", ")] if braces else [row]
    return items


def ungrouped(rows):
    """Hits under a heading, each with its file again."""
    lines = []
    path = ""
    for row, following in zip(rows, [*rows[1:], ""], strict=True):
        if path and not row:
            path = ""
        elif path and row != "--":
            lines.append(path + (re.match(r"\d*([:-])", row)[1] if row[0].isdigit() else "") + row)
        elif not path and re.match(r"\d*:|\d+-", following):
            path = row
        else:
            lines.append(row)
    return lines


def spelled_out(text):
    """The text with each `a/{b, c}` in it written as `a/b a/c`."""
    return re.sub(r"([^\s{}]*[/\\:])\{([^{}]*)\}", lambda row: " ".join(expanded([row[0]])), text)
