import json
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.secret_forms import SECRET, load_forms
from ctxbox.agents.received import read_envelope
from ctxbox.redaction import REDACTED, records, redact, scrub
from ctxbox.redaction.large_text import redact_piece

RANDOM = "q7Zp2Lm9Xv4Kd8Rt1Bn6Wc3Hy5Js0Fg2Ae7U"
KEY_LINES = [RANDOM + "abc/+" + RANDOM[::-1], RANDOM[::-1] + RANDOM, "Zm9vYg=="]


@pytest.mark.parametrize(
    "secret",
    [
        *(prefix + RANDOM for prefix in ("ghp_", "github_pat_", "glpat-", "sk-", "sk-ant-api03-", "xoxb-", "npm_")),
        "ctxbox_0123456789_" + "abcdef01" * 8,
        "AKIA" + "Q7ZP2LM9XV4KD8RT",
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    ],
)
@pytest.mark.parametrize("around", ["use {} here", "令牌{}。", '"a\\n{}"'])
def test_known_tokens_are_found_anywhere(secret, around):
    assert redact(around.format(secret)) == redact_piece(around.format(secret))[0] == around.format(REDACTED)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("postgres://app:{}@db:5432/shop", "p@ss!word"),
        ("redis://:{}@cache", "swordfish"),
        ("https://x.test/a?page=2&access_token={}&b=1", "abc123def456"),
        ("https://x.test/a?sig={}", "abc123%2Fdef"),
        ("https://x.test/a?b=1&X-Amz-Signature={}", "abc123%2Fdef"),
        ("curl -H 'Authorization: Bearer {}' x", "opaquevalue"),
        ('{{"Authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
        ("X-Api-Key: {}", "abc123def456"),
        ("Cookie: {}", "sid=abc123; theme=dark"),
        ("export DB_PASSWORD={} && run", "swordfish"),
        ("PGPASSWORD={} psql", "hunter2"),
        ("AWS_SECRET_ACCESS_KEY={}", "wJal/rXUt+nFEMI"),
        ("STRIPE_KEY={}", "abc123def456"),
        ("SESSION_TOKEN={} run", RANDOM * 200),
        ("SECRET_KEY_BASE = '{}'", "two words"),
        ('{{"clientSecret": "{}", "a": 1}}', 'with \\" quote'),
        ('"{{\\"password\\":\\"{}\\"}}"', "swordfish"),
        ("db:\n  password: {}\n  port: 1", "swordfish"),
        ('password: str = "{}"', "swordfish"),
        ("Server=x;Password={};Port=1", "swordfish"),
        ("login --password {} --verbose", "swordfish"),
        ("login --token={}", "abc123def456"),
        ("curl -s -u admin:{} x", "swordfish"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("The password is {}.", "hunter2"),
        ("数据库密码是{}，别外传", "hunter2"),
        ("İİİ password={}", "hunter2"),
    ],
)
def test_a_secret_is_known_by_what_surrounds_it(template, secret):
    assert redact(template.format(secret)) == template.format(REDACTED)
    assert redact(template.format(REDACTED)) == template.format(REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, id a78b8054-202a-4ceb-a9e8-4317c946a178",
        "def login(password: str, token: Token | None = None, api_key=api_key):",
        "self.password = password\ntoken = lexer.next_token()\nsecret = os.environ['SECRET']",
        "password: string;\napiKey: process.env.API_KEY,\nif password == other:",
        "connect(password=args.password, key=key2)",
        'max_tokens=4096 token_count: 12345678 {"key": "user42name"} sort_key="created_at"',
        "PASSWORD=$DB_PASSWORD TOKEN=${TOKEN} API_KEY=<your key> PASSWORD_FILE=/run/secrets/db",
        "PWD=/home/dev2/shop passed=12 author=someone42 --password-stdin --token --verbose",
        "http://localhost:8080/a@b git@example.com:a/b.git ssh://git@example.com postgres://u:${PW}@db",
        "task-0123456789abcdefghijklmnop sk-learn-is-a-library-for-python",
        "The password is wrong. Invalid token: expected a name. Use a Bearer authentication scheme.",
        'if line == "-----BEGIN RSA PRIVATE KEY-----":\n    start()',
        "密码是必填项 mysql -P3306",
    ],
)
def test_ordinary_code_and_prose_are_untouched(text):
    assert redact(text) == text


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", "\n  12\t"])
@pytest.mark.parametrize("kept", [slice(None), slice(0, 3), slice(1, None)], ids=["whole", "no end", "no start"])
def test_a_private_key_goes_even_when_cut(joint, kept):
    lines = ["-----BEGIN " + "RSA PRIVATE KEY-----", *KEY_LINES, "-----END " + "RSA PRIVATE KEY-----"][kept]
    text = "before\n" + joint.join(lines) + "\nafter"
    result = redact(text)
    assert not any(line[:8] in result for line in KEY_LINES)
    assert result.startswith("before\n") and result.endswith("\nafter")
    assert result.count("\n") == text.count("\n")


def test_json_values_are_judged_by_their_keys_and_cleaned():
    value = {"a\0": [{"password": "swordfish", "name": "swordfish\ud800", "max_tokens": 5}]}
    assert scrub(value) == {"a\ufffd": [{"password": REDACTED, "name": "swordfish\ufffd", "max_tokens": 5}]}


FORMS = load_forms("development")


@pytest.mark.parametrize("form", [form for form in FORMS if form.has_secret], ids=lambda form: form.text[:40])
def test_each_known_form_loses_its_secret_and_keeps_its_start(form):
    result = redact(form.text)
    assert SECRET not in result and redact(result) == result == redact_piece(form.text)[0]
    assert result.startswith(form.text.partition(SECRET)[0][:3])


@pytest.mark.parametrize("form", [form for form in FORMS if not form.has_secret], ids=lambda form: form.text[:40])
def test_what_only_resembles_one_is_kept(form):
    assert redact(form.text) == form.text


def test_colours_stay_around_a_secret_and_go_with_it_from_inside():
    assert redact("\x1b[36mDB_PASSWORD\x1b[0m=\x1b[33mMade\x1b[1mUp9\x1b[0m ok") == (
        f"\x1b[36mDB_PASSWORD\x1b[0m=\x1b[33m{REDACTED}\x1b[0m ok"
    )


def test_a_records_value_is_judged_by_the_name_beside_it():
    records = [{"name": name, "value": "swordfish"} for name in ("DB_PASSWORD", "FISH")]
    assert [record["value"] for record in scrub(records)] == [REDACTED, "swordfish"]


def test_a_table_is_read_once_even_if_each_row_looks_like_a_header(monkeypatch):
    judged = []
    monkeypatch.setattr(records, "looks_random", judged.append)
    table = "ann,reset password\n" * 100
    assert redact(table) == table and len(judged) == 99


def test_a_table_that_follows_another_is_judged_by_its_own_header():
    text = "password,note\nunset,old\nname,api_key\nann,q7Zr2LmX9vB4\n"
    assert redact(text) == text.replace("q7Zr2LmX9vB4", REDACTED)


def test_ids_are_never_redacted():
    name = "sk-ant-" + RANDOM
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": name, "prompt": name}
    envelope = {"id": uuid.uuid4().hex, "agent": "codex", "project": name, "root": f"/{name}", "payload": payload}
    received = read_envelope(json.dumps(envelope).encode())
    assert (received.project, received.parsed.session, received.checkout.root) == (name, name, f"/{name}")
    assert received.fields["prompt"] == REDACTED


PIECES = [
    "password",
    "TOKEN",
    "=",
    ": ",
    '"',
    "'",
    "\n",
    " ",
    "://",
    "@",
    "ghp_",
    RANDOM,
    "密码",
    "\\",
    "--",
    "\x1b[0m",
]


@given(st.lists(st.sampled_from([*PIECES, "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"])).map("".join))
def test_redaction_keeps_the_line_count_and_leaves_no_known_token(text):
    result = redact(text)
    assert result.count("\n") == text.count("\n")
    assert "ghp_" + RANDOM not in result
