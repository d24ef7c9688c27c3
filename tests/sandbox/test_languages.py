"""A script behaves as a file run from the top of the workspace would."""

import uuid

import pytest

from ctxbox.sandbox.languages import LANGUAGES
from ctxbox.sandbox.recipes import recipe
from tests.support.postgres import scratch_database
from tests.support.projects import write
from tests.support.server import Server, docker, text_of

pytestmark = pytest.mark.anyio

# Each prints a workspace file, then all of stdin, then fails on its third line.
READ_THEN_FAIL = {
    "javascript": "console.log(fs.readFileSync('数据.txt', 'utf8') + fs.readFileSync(0, 'utf8') + '.')\n\nnull.x",
    "typescript": "const s: string = fs.readFileSync('数据.txt', 'utf8')\n"
    "console.log(s + fs.readFileSync(0, 'utf8') + '.')\nthrow new Error('x')",
    "python": "import sys\nprint(open('数据.txt').read() + sys.stdin.read() + '.')\n1 / 0",
    "shell": 'set -e\necho "$(cat 数据.txt)$(cat)."\nno_such_command',
    "ruby": "puts File.read('数据.txt') + STDIN.read + '.'\n\nraise 'x'",
    "go": 'package main; import ("fmt"; "io"; "os")\nfunc main() { a, _ := os.ReadFile("数据.txt"); '
    'b, _ := io.ReadAll(os.Stdin); fmt.Println(string(a) + string(b) + ".")\npanic("x") }',
    "rust": 'fn main() { let a = std::fs::read_to_string("数据.txt").unwrap();\n'
    'println!("{a}{}.", std::io::read_to_string(std::io::stdin()).unwrap());\npanic!("x") }',
    "php": "<?php\necho file_get_contents('数据.txt'), stream_get_contents(STDIN), \".\\n\";\nthrow new Error('x');",
    "perl": "open my $f, '<', '数据.txt';\nprint <$f>, <STDIN>, \".\\n\";\ndie 'x';",
    "r": "text <- readLines('数据.txt', warn = FALSE)\ncat(text, readLines('stdin'), '.\\n', sep = '')\nstop('x')",
    "elixir": 'IO.puts(File.read!("数据.txt") <> Enum.join(IO.stream()) <> ".")\n\nraise "x"',
}

USE_A_MODULE = {
    "python": ({"lib/m.py": "N = 7"}, "from lib.m import N\nif __name__ == '__main__': print(N)"),
    "shell": ({"m.sh": "N=7"}, 'cd /; . "$(dirname "$0")/m.sh"; [[ ${BASH_SOURCE[0]} == "$0" ]] && echo $N'),
    "ruby": ({"lib/m.rb": "N = 7"}, "require_relative 'lib/m'\nputs N if __FILE__ == $0"),
    "php": ({"m.php": "<?php const N = 7;"}, "require __DIR__ . '/m.php'; echo N, \"\\n\";"),
    "perl": (
        {"lib/M.pm": "package M; sub n { 7 } 1;"},
        'use FindBin; use lib "$FindBin::Bin/lib"; use M; print M::n(), "\\n" unless caller;',
    ),
    "r": ({"m.R": "n <- 7"}, "source('m.R')\ncat(n, '\\n', sep = '')"),
    "elixir": ({"m.exs": "defmodule M, do: def(n, do: 7)"}, 'Code.require_file("m.exs", __DIR__)\nIO.puts(M.n())'),
    "rust": ({"m.rs": "pub const N: u8 = 7;"}, 'mod m; fn main() { println!("{}", m::N) }'),
    "go": (
        {"go.mod": "module example.com/p\ngo 1.22\n", "internal/m/m.go": "package m\nconst N = 7\n"},
        'package main\nimport ("fmt"; "example.com/p/internal/m")\nfunc main() { fmt.Println(m.N) }',
    ),
}

JAVASCRIPT_PROJECT = {
    "a.txt": "",
    "b.txt": "",
    "lib.cjs": "module.exports = 1",
    "lib.mjs": "export default 2",
    "node_modules/dep/index.js": "module.exports = 3",
}
JAVASCRIPT = {
    "console.log(require('child_process').execSync('printf $LD_PRELOAD$PWD') + '')": "/workspace",
    "console.log(fs.existsSync(path.join(__dirname, 'a.txt')))": "true",
    "const fs = require('fs'), path = require('path'); console.log(path.basename(fs.realpathSync('.')))": "workspace",
    "console.log(require('glob').sync('*.txt').sort().join())": "a.txt,b.txt",
    "console.log(require('./lib.cjs') + require('dep'))": "4",
    "import two from './lib.mjs'; import dep from 'dep'; import 'glob'; console.log(two + dep)": "5",
    "const n = await Promise.resolve(require('dep')); console.log(n + __dirname)": "3/workspace",
    "if (require.main === module) console.log('main')": "main",
    "setTimeout(() => console.log('later'), 20)": "later",
    "#!/usr/bin/env node\nrequire('fs'); for (n of [6]) console.log(f(n)); function f(n) { return n } // end": "6",
    "require('fs'); console.log('early'); return; console.log('late')": "early",
    "const code = `\nimport os`; console.log(code.length + require('dep'))": "13",
}


def test_every_language_has_a_recipe_and_an_example():
    assert READ_THEN_FAIL.keys() == LANGUAGES.keys()
    assert len({recipe(language).tag for language in LANGUAGES}) == len(LANGUAGES)


@pytest.mark.parametrize("language", LANGUAGES)
async def test_it_reads_the_workspace_finds_stdin_at_its_end_and_names_the_failing_line(user, project, language):
    result = await user.execute(write(project, {"数据.txt": "héllo"}), language, READ_THEN_FAIL[language])
    stdout, _, ending = text_of(result).partition("\n")
    assert (result.is_error, stdout) == (True, "héllo.")
    assert ":3" in ending or "line 3" in ending
    assert "/opt/ctxbox" not in ending or language in ("php", "javascript", "typescript")


@pytest.mark.parametrize("language", USE_A_MODULE)
async def test_the_workspaces_own_modules_load(user, project, language):
    files, code = USE_A_MODULE[language]
    assert await user.output(write(project, files), language, code) == "7\n"


@pytest.mark.parametrize(
    ("language", "code"),
    [("go", "package main\n\nfunc main() { nope() }"), ("rust", "fn main() {\n\nnope() }"), ("python", "\n\nif")],
)
async def test_a_compile_error_names_its_line(user, project, language, code):
    result = await user.execute(project, language, code)
    assert result.is_error and (":3:" in text_of(result) or "line 3" in text_of(result))


async def test_python_shows_source_lines_and_runs_threads_pools_and_exit_handlers(user, project):
    code = (
        "import atexit, multiprocessing, threading\n"
        "def double(n): return 2 * n\n"
        "with multiprocessing.Pool(2) as pool: print(pool.map(double, [1, 2]))\n"
        "atexit.register(print, 'at exit'); threading.Timer(0.05, print, ['thread']).start()\n"
        "raise ValueError('the' + ' cause')"
    )
    reply = text_of(await user.execute(project, "python", code))
    assert reply.startswith("[2, 4]\nthread\nat exit\n") and "raise ValueError('the' + ' cause')" in reply


async def test_a_spawned_python_worker_finds_the_scripts_functions_and_its_file(user, project):
    code = (
        "import multiprocessing\n"
        "def times(n): return n * int(FILE_CONTENT)\n"
        "if __name__ == '__main__':\n"
        "    for method in ('spawn', 'forkserver'):\n"
        "        with multiprocessing.get_context(method).Pool(1) as pool: print(pool.map(times, [1, 2]))\n"
    )
    result = await user.call("ctx_execute_file", write(project, {"f": "3"}), path="f", language="python", code=code)
    assert text_of(result) == "[3, 6]\n[3, 6]\n"


@pytest.mark.parametrize(
    "code",
    [
        "out = open(1, 'w', closefd=False); out.write('last')",
        "import sys; sys.stdout.reconfigure(write_through=False); print(end='last')",
        "import os\nclass Noisy:\n    def __del__(self, write=os.write): write(1, b'last')\nos.kept = Noisy()",
        "import atexit; atexit.register(print, end='last')",
    ],
    ids=["unflushed file", "buffered stdout", "finalizer", "exit handler"],
)
async def test_python_ends_without_losing_its_last_words(user, project, code):
    assert await user.output(project, "python", code) == "last"


@pytest.mark.parametrize(
    "code",
    [
        "require 'json'; require 'matrix'; puts Matrix[[7]][0, 0].to_json",
        "gem 'rake'; require 'rake'; puts 7",
        "puts Gem::Version.new('7') if RbConfig.ruby && Monitor.new",
        "begin; require 'absent'; rescue LoadError; require 'bundler'; require 'yaml'; puts YAML.load('7'); end",
    ],
)
async def test_ruby_has_its_gems(user, project, code):
    assert await user.output(project, "ruby", code) == "7\n"


async def test_ruby_suggests_a_spelling(user, project):
    assert "Did you mean?  first" in text_of(await user.execute(project, "ruby", "[1].frist"))


async def test_aliases_work_and_an_unknown_language_gets_the_list(user, project):
    assert await user.output(project, " Bash", "echo 1") == await user.output(project, "Python", "print(1)")
    result = await user.execute(project, "cobol", "")
    assert result.is_error and ", ".join(LANGUAGES) in text_of(result)


@pytest.fixture(scope="module")
def node_user(postgres_url, template, root, tmp_path_factory, server):
    """Follows the recipe in docs/running/operations.md, to make images without Bun."""
    images = {language: f"ctxbox-test-{uuid.uuid4().hex[:8]}" for language in ("javascript", "typescript")}
    for language, image in images.items():
        docker("build", "-t", image, "-", input=f"FROM {recipe(language).tag}\nRUN rm /opt/bun/bin/bun")
    setting = ",".join(f"{language}={image}" for language, image in images.items())
    with (
        scratch_database(postgres_url, template) as (_, url),
        Server(url, tmp_path_factory.mktemp("node"), root, images=setting, pool_size=0) as node_server,
    ):
        yield node_server.user()
    docker("rmi", "--force", *images.values())


@pytest.mark.parametrize("language", ["javascript", "typescript"])
@pytest.mark.parametrize("runtime", ["bun", "node"])
async def test_both_module_systems_work_on_both_runtimes(user, node_user, project, language, runtime):
    runner = user if runtime == "bun" else node_user
    write(project, JAVASCRIPT_PROJECT)
    assert (
        await runner.output(project, language, "console.log(process.versions.bun ? 'bun' : 'node')") == f"{runtime}\n"
    )
    for code, printed in JAVASCRIPT.items():
        assert await runner.output(project, language, code) == printed + "\n", code
    failure = text_of(await runner.execute(write(project, {"数据.txt": "x"}), language, READ_THEN_FAIL[language]))
    assert failure.startswith("x.\n") and ":3" in failure


@pytest.mark.parametrize(
    "code",
    [
        "const fs = require('fs')\n\nfs.readFileSync('absent')",
        "const n: number = require('os').EOL.length\n\nthrow new Error('absent')",
        "require('fs'); `\nimport os`\nthrow new Error('absent')",
    ],
)
async def test_an_error_in_a_script_that_uses_require_fails_the_run(user, project, code):
    for tool, more in (("ctx_execute", {}), ("ctx_execute_file", {"path": "a"})):
        result = await user.call(tool, write(project, {"a": ""}), language="javascript", code=code, **more)
        assert result.is_error and "absent" in text_of(result) and ":3" in text_of(result)


async def test_a_bad_regular_expression_beside_require_fails_the_run(user, project):
    result = await user.execute(project, "javascript", "require('fs'); console.log(/(?P<a>b)/)")
    assert result.is_error and "Invalid regular expression" in text_of(result)
