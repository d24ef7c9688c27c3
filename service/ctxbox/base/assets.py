"""Where the image recipes and migrations are: inside an installed wheel, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "_assets" if (_PACKAGE / "_assets").is_dir() else _PACKAGE.parents[1]

IMAGES = _ROOT / "images"
MIGRATIONS = _ROOT / "migrations"
