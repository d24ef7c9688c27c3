import pytest

from ctxbox.client.screening.calls import WITHHELD, safe_call
from tests.support.projects import write


@pytest.mark.parametrize(
    ("command", "is_withheld"),
    [
        ("grep -rh ann .", True),
        ("grep -rh ann src", False),
        ("grep -rn ann .", False),
        ("grep -rh --include=*.py ann .", False),
        ("git grep -h ann", True),
        ("rg -oI ann", True),
        ("rg --no-filename ann src", False),
        ("find . -name '*.csv' | xargs cat", True),
        ("find . -name '*.py' | xargs cat", False),
        ("find . -name '*.csv' | xargs wc -l", False),
        ("find data -type f -exec head -3 {} +", True),
        ("cat $(find . -name '*.csv')", True),
        ("git ls-files | xargs cat", True),
        ("git ls-files '*.py' | xargs cat", False),
        ("cat */*/*.csv", True),
        ("cat **/*.csv", True),
        ("cat src/**/*.csv", False),
        ("cd src; grep -rh ann .", False),
    ],
)
def test_text_without_file_names_is_withheld_if_a_hidden_file_may_be_in_it(tmp_path, command, is_withheld):
    write(tmp_path, {".ctxbox.toml": 'hide = ["customers/"]', "data/customers/all.csv": "ann", "src/a.py": "ann"})
    _, result = safe_call({"command": command}, "ann", str(tmp_path))
    assert result == (WITHHELD if is_withheld else "ann")
