"""Source code: its definitions, found by whichever grammar reads the most of them without an error."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

from ctxbox.base.text import head_and_tail
from ctxbox.compressor.digest.code import outline
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.page import Shown

_MAX_BYTES = 1_000_000
_TRIAL_BYTES = 12_000
_MAX_NESTING = 30
_MIN_DEFINITIONS = 4
_MAX_SIGNATURE_LINES = 8

# Each package, and its function that gives the grammar. TSX reads JavaScript too, and C++ reads C.
_GRAMMARS = (
    ("tree_sitter_python", "language"),
    ("tree_sitter_go", "language"),
    ("tree_sitter_typescript", "language_tsx"),
    ("tree_sitter_typescript", "language_typescript"),
    ("tree_sitter_rust", "language"),
    ("tree_sitter_java", "language"),
    ("tree_sitter_cpp", "language"),
    ("tree_sitter_c_sharp", "language"),
    ("tree_sitter_ruby", "language"),
    ("tree_sitter_bash", "language"),
)
_KINDS = (
    "function generator_function local_function method constructor macro "
    "class abstract_class interface trait impl enum struct union record type type_alias namespace mod"
)
_ENDINGS = ("definition", "declaration", "item", "signature", "statement")
_DEFINITIONS = frozenset(f"{kind}_{ending}" for kind in _KINDS.split() for ending in _ENDINGS) - {"type_declaration"}
# Go declares types in groups, each one a `type_spec`.
_DEFINITIONS |= {"type_spec", "property_declaration", "method", "singleton_method", "class", "module"}
_TYPES_WITH_BODIES = frozenset(["struct_specifier", "class_specifier", "enum_specifier", "union_specifier"])
_FUNCTION_VALUES = frozenset(["arrow_function", "function_expression"])


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    if len(lines.numbers) > outline.MAX_LINES or lines.size_bytes() > _MAX_BYTES:
        return None
    code = "\n".join(lines.without_gutter(block) for _, block in lines.blocks()).encode()
    trial = code[:_TRIAL_BYTES]
    scores = {grammar: _understood_bytes(_parse(grammar, trial)) for grammar in _GRAMMARS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < len(trial) // 20 + 1:
        return None
    parts: dict[int, outline.Part] = {}
    for node, depth in _definitions(_parse(best, code), 0, _MAX_NESTING):
        name = _name(node)
        first = lines.first + (name or node).start_point[0]
        last = min(lines.first + node.end_point[0] - (node.end_point[1] == 0), lines.last)
        text = _signature(lines, first, last)
        label = code[name.start_byte : name.end_byte].decode(errors="replace").partition("\n")[0] if name else text
        parts.setdefault(first, outline.Part(first, last, depth, text, label))
    if len(parts) < _MIN_DEFINITIONS:
        # An outline of one long function would say nothing.
        return Shown("source code", head_and_tail(code.decode() + "\n", room_bytes))
    return outline.word(lines, list(parts.values()), "definition", room_bytes)


def _signature(lines: Lines, first: int, last: int) -> str:
    """A definition's first line, and those that follow while its parameters are open."""
    text = lines.bare(first)
    for number in range(first + 1, min(last, first + _MAX_SIGNATURE_LINES) + 1):
        if text.count("(") <= text.count(")") or text.rstrip().endswith("{"):
            break
        text += f" {lines.bare(number)}"
    return " ".join(text.split()).removesuffix(" {")


@cache
def _language(grammar: tuple[str, str]) -> Language:
    package, function = grammar
    return Language(getattr(import_module(package), function)())


def _parse(grammar: tuple[str, str], code: bytes) -> Node:
    return Parser(_language(grammar)).parse(code).root_node


def _understood_bytes(root: Node) -> int:
    total = end = 0
    for node, _ in _definitions(root, 0, _MAX_NESTING):
        # A C prototype often carries macros, which no grammar knows.
        text = (node.text or b"") if node.type == "declaration" else b""
        is_prototype = text.startswith(b"extern ") or text.endswith(b";")
        if _is_definition(node) and (is_prototype or not node.has_error) and node.start_byte >= end:
            total += node.end_byte - node.start_byte
            end = node.end_byte
    return total


def _definitions(parent: Node, depth: int, nesting: int) -> Iterator[tuple[Node, int]]:
    """Each definition with its depth, and each long statement at the top, such as a table of constants."""
    for node in parent.named_children:
        line_count = node.end_point[0] - node.start_point[0] + 1
        is_definition = _is_definition(node)
        is_on_top = nesting == _MAX_NESTING
        if is_definition:
            yield node, depth
        inner = []
        if nesting and (line_count > 1 or nesting >= _MAX_NESTING - 1):
            inner = list(_definitions(node, depth + is_definition, nesting - 1))
        is_statement = is_on_top and not (is_definition or inner or node.is_error or "comment" in node.type)
        if is_statement and line_count > 4:
            yield node, depth
        yield from inner


def _is_definition(node: Node) -> bool:
    if node.type in _TYPES_WITH_BODIES:
        return node.child_by_field_name("body") is not None
    if node.type in ("declaration", "field_declaration"):
        return any(inner.type == "function_declarator" for inner in _declarators(node))
    if node.type in ("variable_declarator", "pair", "public_field_definition"):
        value = node.child_by_field_name("value")
        return value is not None and value.type in _FUNCTION_VALUES
    return node.type in _DEFINITIONS


def _name(node: Node) -> Node | None:
    declarators = list(_declarators(node))
    return declarators[-1] if declarators else node.child_by_field_name("name") or node.child_by_field_name("key")


def _declarators(node: Node) -> Iterator[Node]:
    """C nests a name in these, one for each `*` and pair of brackets."""
    while inner := node.child_by_field_name("declarator"):
        yield inner
        node = inner
