import pytest

from ctxbox.client.sync.spelt_files import spelt_files
from tests.support.projects import write


@pytest.mark.parametrize(
    ("script", "spelt"),
    [
        ("wc -c dist/*", "dist/a.whl dist/b.tgz"),
        ("glob('dist/*.whl')", "dist/a.whl"),
        ("tail *.log | wc -l", "top.log"),
        ("cat */*.whl", "dist/a.whl"),
        ("cd dist && unzip -l a.whl", "dist/a.whl"),
        ("cd /workspace/dist; wc -c *", "dist/a.whl dist/b.tgz"),
        ("cd dist; cat ../top.log", "top.log"),
        ("cd ..; cat outside.log ../outside.log", ""),
        ("wc -l * */*", ""),
        ("find . -name '*.log'; grep -r --include=*.log x", ""),
        ("glob('dist/**/*')", ""),
        ("cat many/*", ""),
    ],
)
def test_a_script_spells_out_files_by_path_by_glob_and_after_cd(tmp_path, script, spelt):
    files = ["top.log", "dist/a.whl", "dist/b.tgz", *(f"many/{number}" for number in range(201))]
    write(tmp_path, dict.fromkeys(["outside.log", *(f"shop/{name}" for name in files)], "x"))
    assert sorted(spelt_files(script, str(tmp_path / "shop"))) == spelt.split()
