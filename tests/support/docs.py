import re

from tests.support.server import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md"), REPOSITORY / "certs" / "README.md"])
_FENCED = re.compile(r"^(`{3,})(\w*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


def examples(language):
    """The page's name and the text of each fenced block."""
    blocks = ((page.name, block) for page in PAGES for block in _FENCED.findall(page.read_text()))
    return [(page, text) for page, (_, kind, text) in blocks if kind == language]
