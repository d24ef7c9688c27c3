import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.workspace.walks import walked_paths
from tests.support.projects import write

HIDDEN = [".env", "customers", "data/people.csv", "node_modules/x/key.pem"]
PIECES = [*"'\"|;(*/[\0\n ", "rg ", "walk(", "find ", "**", "..", "data", "\ud800"]
TOPS = ["/shop/api", "/workspace"]
UNDOTTED = ["customers", "data/people.csv"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return str(write(tmp_path_factory.mktemp("walks"), {"src/a.py": "", "data/open.csv": ""}))


@pytest.mark.parametrize(
    ("script", "met"),
    [
        ("rg -l old_name | wc -l", UNDOTTED),
        ("rg x > /tmp/hits 2> /dev/null", UNDOTTED),
        ("git grep -c x", UNDOTTED),
        ("rg -t py src", UNDOTTED),
        ("rg --hidden x", HIDDEN),
        ("grep -rn x .", HIDDEN),
        ("n=$(grep -r x /workspace | wc -l)", HIDDEN),
        ("grep -rn --include='*.py' x .", ["customers"]),
        ("glob(base + '/data/*.csv')", HIDDEN),
        ("cd data && rg x", ["data/people.csv"]),
        ("cd data; cat *", ["customers", "data/people.csv"]),
        ("cd src && rg x ..", UNDOTTED),
        ("(cd src && ls); rg x src", UNDOTTED),
        ("cd src && rg x", []),
        ("rg 'a|b' src data", ["data/people.csv"]),
        ("find data -type f | xargs wc -l", ["data/people.csv"]),
        ("cat data/*", ["data/people.csv"]),
        ("wc -l */*.json", ["customers"]),
        ("wc -l *", ["customers"]),
        ("subprocess.run(['rg', '-c', 'x'])", UNDOTTED),
        ("for top, _, names in os.walk(root):", HIDDEN),
        ("Path('data').rglob('*.csv')", ["data/people.csv"]),
        ("""duckdb.sql("from '**/*.csv'")""", UNDOTTED),
        ("fs.readdirSync('data', {recursive: true})", ["data/people.csv"]),
        *((script, []) for script in ("rg 'a|b' src", "grep -rn x src/ | head", "cat src/a.py | rg x", "grep x f")),
        *((script, []) for script in ("os.walk('src')", "glob('src/**/*.py')", "find src -name '*.py'", "# rg x")),
        *((script, []) for script in ("global n; print(2**10, a * b, f(**k))", "tree = parse(x)", "s.find ('a')")),
    ],
)
def test_a_walk_meets_only_the_paths_under_its_roots(folder, script, met):
    assert walked_paths(script, HIDDEN, folder, TOPS) == met


def test_a_path_beside_the_workspace_is_met_by_a_walk_of_the_checkout(folder):
    scripts = ["rg x", "rg x /usr/lib", "rg x /shop", "git grep x .."]
    assert [bool(walked_paths(script, ["../hr/pay"], folder, TOPS)) for script in scripts] == [False, False, True, True]


def test_a_link_counts_only_for_a_walk_that_would_follow_it(folder):
    scripts = ["rg x", "grep -r x .", "rg -L x", "grep -R x .", "cat data/*/*.csv"]
    met = [bool(walked_paths(script, ["data/eu"], folder, TOPS, are_links=True)) for script in scripts]
    assert met == [False, False, True, True, True]


@given(
    st.lists(st.sampled_from([*"'\"|;(*/[\0\n ", "rg ", "walk(", "find ", "**", "..", "data", "\ud800"])).map("".join)
)
def test_any_script_gives_some_of_the_paths(folder, script):
    assert set(walked_paths(script, HIDDEN, folder, TOPS)) <= set(HIDDEN)
