"""A script that was written for a laptop finds what it reaches for."""

import pytest

from tests.support.projects import write

pytestmark = pytest.mark.anyio

FILES = {
    "a.yaml": "jobs:\n  test:\n    image: python:3.13\n",
    "a.csv": 'city,n\n"Paris, TX",2\nOslo,3\n',
    "a.py": "def total(xs):\n    return sum(xs)\n\nprint(total([1]))\n",
}
ROUND_TRIP = "echo hi | {0} | {0} -d"
SHELL = {
    "python -c 'print(1)'; python3 -c 'import yaml; print(2)'; node -p 3": "1\n2\n3",
    """echo a1 | awk '{ match($0, /[0-9]/, m); print m[0], gensub(/a/, "b", 1) }'""": "1 b1",
    "yq '.jobs.test.image' a.yaml; yq e -o=json -I=0 '.jobs | keys' a.yaml": 'python:3.13\n["test"]',
    "yq -r '.jobs[].image' a.yaml": "python:3.13",
    "sqlite3 :memory: '.import --csv a.csv t' 'select sum(n) from t'": "5",
    "; ".join(ROUND_TRIP.format(name) for name in ("gzip", "bzip2", "xz", "zstd", "lz4")): "hi\nhi\nhi\nhi\nhi",
    "zip -q /tmp/a.zip a.csv; unzip -Z1 /tmp/a.zip; 7z e -so /tmp/a.zip | tail -1": "a.csv\nOslo,3",
    "file -b --mime-type /bin/ls | cut -d/ -f1; tree -i --noreport -P '*.py'; fd -e csv": "application\n.\na.py\na.csv",
    "echo 'a b' | column -t; echo 2^70 | bc; printf a | xxd -p": "a  b\n1180591620717411303424\n61",
    "diff <(echo a) <(echo b) | head -1; printf '\\0word\\0' | strings": "1c1\nword",
    "echo '<a>1</a>' | xmllint --xpath 'string(a)' -; ps -o comm= -p $$": "1\nbash",
    "ctags -x a.py | cut -d' ' -f1": "total",
    "for p in ast-grep sg; do $p -p 'total($A)' -l py --json | jq -r '.[].text'; done": "total([1])\ntotal([1])",
    "getent hosts localhost | cut -d' ' -f1": "127.0.0.1",
}
PYTHON = """
import socket, tomllib, bs4, chardet, duckdb, numpy, pandas, pypdf, requests, toml, tomli, yaml
table = pandas.read_csv("a.csv")
table.to_excel("/tmp/a.xlsx")
print(pandas.read_excel("/tmp/a.xlsx").n.sum(), duckdb.sql("select sum(n) from 'a.csv'").fetchone()[0])
print(list(yaml.safe_load(open("a.yaml"))), bs4.BeautifulSoup("<p>hi", "lxml").p.text, "Oslo" in table.to_markdown())
print(socket.gethostbyname(socket.gethostname()))
"""
JAVASCRIPT = r"""
import yaml from "js-yaml";
const csv = fs.readFileSync("a.csv", "utf8");
const show = (value) => console.log(JSON.stringify(value));
show([yaml.load("a: 1"), require("yaml").parse("b: 2"), require("d3-dsv").csvParse(csv).length]);
"""


async def test_the_shell_has_the_usual_programs_under_their_usual_names(user, project):
    code = "\n".join(f"{command}\necho ---" for command in SHELL)
    *printed, rest = (await user.output(write(project, FILES), "shell", code, timeout=200_000)).split("\n---\n")
    assert (dict(zip(SHELL, printed, strict=True)), rest) == (SHELL, "")


async def test_python_reads_the_usual_formats_without_a_warning(user, project):
    printed = await user.output(write(project, FILES), "python", PYTHON, timeout=200_000)
    assert printed == "5 5\n['jobs'] hi True\n127.0.0.1\n"


async def test_javascript_parses_yaml_and_csv(user, project):
    printed = await user.output(write(project, FILES), "javascript", JAVASCRIPT, timeout=200_000)
    assert printed == '[{"a":1},{"b":2},2]\n'


async def test_a_workspaces_own_module_comes_before_the_images(user, project):
    write(project, {"node_modules/semver/index.js": "module.exports = 'theirs'"})
    assert await user.output(project, "javascript", "console.log(require('semver'))") == "theirs\n"
