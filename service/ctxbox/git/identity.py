"""A project's id, which the client and the server work out alike."""

import os
import re

from ctxbox.base.hashing import sha256_hex


def id_of_checkout(main: str, salt: str = "") -> str:
    """A name and a digest of where the main checkout lies. A salt sets apart later projects at that path."""
    name = "".join(c if c.isascii() and (c.isalnum() or c in "._") else "-" for c in os.path.basename(main))
    digest = sha256_hex(os.fsencode(os.path.normcase(main) + salt))
    return f"{name.strip('-.')[:40] or 'project'}-{digest[:16]}"


def project_name(project: str) -> str:
    """Without the digest that tells checkouts of one name apart."""
    return re.sub(r"(?<=.)-[0-9a-f]{16}$", "", project)
