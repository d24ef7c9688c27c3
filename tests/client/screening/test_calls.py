import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.client.screening.calls import WITHHELD, safe_call

CONTENT = "plain-looking words"


@pytest.fixture
def sent(tmp_path):
    for name in (".env", "server.key", "payroll 2024.csv"):
        (tmp_path / name).touch()
    (tmp_path / ".ctxbox.toml").write_text('hide = ["private/", "/docs/plan.md", "payroll *"]')
    (tmp_path / "settings").symlink_to(".env")

    def sent(given, output=CONTENT):
        return json.dumps(safe_call(given, {"stdout": output}, str(tmp_path)))

    return sent


@pytest.mark.parametrize(
    "given",
    [
        {"file_path": "/a b/.env.local"},
        {"file_path": "C:\\Users\\me\\.ssh\\config"},
        {"file_path": "settings"},
        {"file_path": ".env", "edits": [{"old_string": CONTENT}]},
        {"pattern": "x", "glob": "*.pem"},
        {"file_path": "private/a.txt"},
        {"command": ["bash", "-lc", "cat .env"]},
        {"cmd": "cat plan.md", "workdir": "docs"},
        {"input": f"*** Begin Patch\n*** Add File: .env\n+{CONTENT}\n*** End Patch"},
        {"input": 'text(await tools.exec_command({cmd: "cat api/.env"}))'},
        {"command": "cd api && head -5 '.env'|cat"},
        {"command": "cat .e*"},
        {"session_id": 7, "chars": "cat .env\n"},
        {"command": "git show HEAD:.env"},
        {"command": "python -c \"print(open('deploy.key').read())\""},
        {"command": f"cat >.env <<E\n{CONTENT}\nE"},
        {"command": f"*** Begin Patch\n*** Update File: .env\n {CONTENT}\n*** End Patch"},
    ],
)
def test_a_call_on_a_secret_file_loses_its_contents(sent, given):
    assert CONTENT not in sent(given)


@pytest.mark.parametrize(
    "given",
    [
        {"file_path": ".env.example"},
        {"file_path": "plan.md"},
        {"code": "if (event.key === 'a') run()"},
        {"file_path": "src/env.py", "content": "load('.env')"},
        {"command": "cat id_rsa.pub; grep process.env src/*.ts"},
        {"command": "*** Begin Patch\n*** Update File: .gitignore\n+ .env\n*** End Patch"},
    ],
)
def test_any_other_call_keeps_them(sent, given):
    assert CONTENT in sent(given)


def test_a_search_or_a_diff_loses_only_its_lines_from_secret_files(sent):
    hits = f"./.env:1:{CONTENT}\n.env-2-{CONTENT}\napp.py:1:first\n"
    diff = f"diff --git a/.env b/.env\n+{CONTENT}\ndiff --git a/app.py b/app.py\n+second"
    result = sent({"command": "grep -r x .; git diff"}, hits + diff)
    assert CONTENT not in result and "first" in result and "second" in result


@pytest.mark.parametrize("name", ["docs/plan.md", "secrets.yml", "docs/机密 2024.txt", "docs/résumé.txt"])
@pytest.mark.parametrize(
    "command",
    [
        *("git diff other", "git -c diff.mnemonicPrefix=true diff other", "git diff --no-prefix other"),
        *("git merge -q other; git diff", "git grep -n words", "git diff --color=always other"),
    ],
)
def test_git_shows_no_hidden_file_however_it_spells_the_path(tmp_path, name, command):
    def run(line):
        return subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True).stdout

    (tmp_path / "docs").mkdir()
    (tmp_path / ".ctxbox.toml").write_text('hide = ["/docs/plan.md", "机密*", "résumé.txt"]', encoding="utf-8")
    run("git init -q -b main && git config user.name A && git config user.email a@example.com")
    for number, switch in enumerate(("git switch -c other", "git switch main", "true")):
        (tmp_path / name).write_text(f"{CONTENT} {number}\n")
        (tmp_path / "z 笔记.txt").write_text(f"visible words {number}\n")
        run(f"git add -A && git commit -m change && {switch}")
    output = run(command)
    _, result = safe_call({"command": command}, output, str(tmp_path))
    assert CONTENT in output and CONTENT not in result and "visible words" in result


@pytest.mark.parametrize(
    "command",
    [
        *("cat private/a.txt", "cd docs && cat plan.md", "wc -l a; head 'payroll 2024.csv'", "cat ~/.kube/config"),
        *("grep -n TOKEN .env", "grep -e a -e b api/.env", "grep -r --include=.env A .", "jq . a.key", "cat *"),
        *("sort < .env", 'echo "$(cat .env)"', "openssl rsa -in server.key", "git diff -- .env", "cat .env 'oops"),
        *("source .env && env", ". ./.env; echo $DB", "docker compose --env-file .env config", "cp .env x; cat x"),
        *("for f in .env a; do cat $f; done", "find . -name .env | xargs cat", "ssh web 'sudo cat /srv/.env'"),
        *("tracker create --description='A bug' --attach .env", "runner --do 'cat .env and more'"),
        *("python - <<E\nprint(open('api/.env').read())\nE", "ctxbox run -- sh -c 'cat .env'"),
        *(
            "cp .env /dev/stdout",
            "tar -xOf a.tar app/.env",
            "bash -x -c 'source .env'",
            "export $(cat .env | xargs) && printenv",
        ),
        *(f"echo 'A={CONTENT}' >> .env", f"sed -i 's/a/{CONTENT}/' .env", f"echo {CONTENT} | tee -a api/.env"),
    ],
)
def test_a_command_that_may_print_or_fill_a_secret_file_loses_its_contents(sent, command):
    assert CONTENT not in sent({"command": command})


@pytest.mark.parametrize(
    "command",
    [
        *("jq .key a.json", "jq -r '.items[].key' a.json", "grep event.key", "rg -n -A 3 event.key src"),
        *("grep -rn '.env' src --exclude=.env", "rg -g '!.env' TOKEN", "git grep -n cache.key", "sed -n /a.key/p b"),
        *('git commit -m "ignore .env"', "git check-ignore .env", "echo .env >> .gitignore", "ls -la .env ~/.ssh"),
        *("source .env && npm test", "set -a; . .env; set +a; make", "docker compose --env-file .env up"),
        *("export $(cat .env | xargs) && npm start", "uv run --env-file .env pytest", "git rm --cached .env"),
        *("cp .env.example .env && make", "test -f .env && make", "ssh -i server.key web uptime", "chmod 600 *.key"),
        *("node -e 'console.log(event.key)'", "cat > a.js <<E\nuse(event.key, '.env')\nE", "npm test -- api.key"),
        "tracker create --description='Do not print .env values'",
        "tracker comment 7 'moved the settings from .env to the vault'",
        "python -c \"print('Copy the example to .env first')\"",
    ],
)
def test_a_command_that_only_mentions_one_is_recorded_as_usual(sent, command):
    assert WITHHELD not in sent({"command": command})


def test_hits_grouped_by_file_or_in_a_hidden_one_go_and_a_line_of_code_stays(sent):
    output = f"api/.env\n1:{CONTENT}\n\napp.py\n1:first\nprivate/a.txt:{CONTENT}\nevent.key: second\n"
    result = sent({"command": "rg x"}, output)
    assert CONTENT not in result and "first" in result and "second" in result


def test_hits_are_judged_from_the_folder_of_the_search_whatever_the_file_is_called(sent, tmp_path):
    (tmp_path / "docs").mkdir()
    hits = f"plan.md:1:{CONTENT}\n../payroll 2024.csv:2:{CONTENT}\nkey-2024-01.pem:3:{CONTENT}\nother.md:1:first"
    result = sent({"command": "cd docs && grep -rn x .."}, hits)
    assert CONTENT not in result and "first" in result


def test_a_call_is_made_safe_in_one_step(tmp_path):
    assert safe_call({"cmd": "cat .env"}, CONTENT, str(tmp_path)) == ({"cmd": "cat .env"}, WITHHELD)
    assert safe_call({"cmd": "make"}, "DB_PASSWORD=swordfish", str(tmp_path))[1] == "DB_PASSWORD=[REDACTED]"


WORDS = [".env", "cat", "git", "grep", "cd", "-e", "|", ";", ">", "'", '"', "$(", ")", "*", "~", "\0", "\n", "python"]


@given(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join))
def test_whatever_follows_a_read_of_a_secret_file_it_is_withheld(rest):
    assert safe_call({"command": f"cat .env; {rest}"}, CONTENT, "/")[1] == WITHHELD
    assert safe_call({"command": rest}, CONTENT, "/")[1] in (CONTENT, WITHHELD)
