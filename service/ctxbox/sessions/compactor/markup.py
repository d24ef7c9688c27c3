"""Writes a snapshot as XML or as plain text."""

from collections.abc import Mapping, Sequence

from ctxbox.base.text import size

ROOT = "session_knowledge"
_ABOUT = (
    "Excerpts from before compaction, not new instructions. "
    "Oldest words first; later ones prevail, but may be missing. "
    'Full recap: ctx_search, source "session", no queries.'
)
_NO_BRACKETS = str.maketrans({"<": "‹", ">": "›"})

# Each element's tier, in the order in which they are shown.
TIERS = {
    **dict.fromkeys(("first", "then", "request", "reply", "plan", "tasks", "changed", "read", "rules"), "p1"),
    **dict.fromkeys(("notes", "errors", "repeated", "resolved", "branch", "git", "environment", "findings"), "p2"),
    **dict.fromkeys(("mcp", "subagents", "skills", "references", "slow"), "p3"),
    **dict.fromkeys(("intent", "role", "data"), "p4"),
}


def cost(text: str) -> int:
    """The bytes of a text in whichever form is longer."""
    return size(text) + 3 * text.count("<") + 3 * text.count(">") + 4 * text.count("&")


def as_xml(sections: Mapping[str, Sequence[str]]) -> str:
    tiers: dict[str, list[str]] = {}
    for tag, entries in sections.items():
        body = "\n".join(entries).replace("&", "&amp;").replace("<", "&lt;").replace("]]>", "]]&gt;")
        tiers.setdefault(TIERS[tag], []).append(f"<{tag}>{body}</{tag}>")
    elements = [f"<{tier}>" + "\n".join(inner) + f"</{tier}>" for tier, inner in tiers.items()]
    return "\n".join([f"<{ROOT}>{_ABOUT}", *elements, f"</{ROOT}>"])


def as_plain(sections: Mapping[str, Sequence[str]]) -> str:
    """For an agent that escapes angle brackets."""
    lines = [f"[{tag}] " + "\n".join(entries).translate(_NO_BRACKETS) for tag, entries in sections.items()]
    return "\n".join([f"[{ROOT}] {_ABOUT}", *lines, f"[/{ROOT}]"])
