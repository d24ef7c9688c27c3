"""How a command would be run. Nothing here is started, and no address is contacted."""

import base64
import json

import pytest

from ctxbox.agents.codex import gateway
from ctxbox.agents.wrapping import CannotWrapError
from ctxbox.client.gateway.choosing import agent_of, choose_route, read_command
from tests.support.projects import write

GATEWAY = "http://127.0.0.1:1/secret"
SIGN_IN = "home/.codex/auth.json"
PROVIDERS = """\ufeffmodel_provider = "a"  # the default\r
model_providers.a.base_url = "https://a.example/v1"\r
[model_providers.b]\r
base_url = "https://b.example/v1"\r
"""


@pytest.fixture
def choose(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(gateway, "_SYSTEM_FOLDER", tmp_path / "system")

    def choose(command, environment=(), files=()):
        files = {SIGN_IN: {"OPENAI_API_KEY": "made-up"}} | dict(files)
        texts = {name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()}
        write(tmp_path, texts | {"project/a.txt": ""})
        given = read_command(command.split(), dict(environment), tmp_path / "project")
        return choose_route(agent_of(given), given)

    return choose


def signed_in(**claims):
    payload = base64.urlsafe_b64encode(json.dumps({"https://api.openai.com/auth": claims}).encode()).decode()
    token = f"made.{payload.rstrip('=')}.up"
    return {SIGN_IN: {"tokens": {"id_token": token, "access_token": token}}}


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("claude -p codex", "Claude Code"),
        ("npx -y @anthropic-ai/claude-code@2.1 -c", "Claude Code"),
        ("env X=1 Y=a=b codex", "Codex"),
        ("/usr/bin/env X=1 npx @openai/codex", "Codex"),
        ("gemini", "Gemini CLI"),
        ("env -i codex", None),
        ("env", None),
        ("./start-agent.sh codex", None),
    ],
)
def test_a_command_is_recognised_by_its_program_alone(command, title, tmp_path):
    agent = agent_of(read_command(command.split(), {}, tmp_path))
    assert (agent and agent.title) == title


def test_what_env_sets_counts_as_codexs_environment(choose, tmp_path):
    route = choose(f"env CODEX_HOME={tmp_path}/other codex exec", files={"other/config.toml": PROVIDERS})
    assert route.upstream({}) == "https://a.example/v1"
    assert route.launch("URL").words[2:] == ["codex", "-c", "model_providers.a.base_url=URL", "exec"]


@pytest.mark.parametrize(
    ("files", "is_general"),
    [
        (signed_in(chatgpt_plan_type="plus"), True),
        (signed_in(chatgpt_plan_type="enterprise", chatgpt_compute_residency="no_constraint"), True),
        (signed_in(chatgpt_plan_type="enterprise", chatgpt_compute_residency="eu"), False),
        (signed_in(chatgpt_data_residency="eu", chatgpt_compute_residency="no_constraint"), False),
        (signed_in(chatgpt_plan_type="enterprise"), False),
        (signed_in(chatgpt_plan_type="team", chatgpt_account_is_fedramp=True), False),
        ({SIGN_IN: {"tokens": {"id_token": "opaque"}}}, False),
    ],
)
def test_a_workspace_that_may_be_bound_to_a_region_goes_to_its_own_host_or_is_left_alone(choose, files, is_general):
    if is_general:
        assert choose("codex", files=files).upstream({"chatgpt-account-id": "1"}).startswith("https://chatgpt.com/")
    else:
        with pytest.raises(CannotWrapError, match="set openai_base_url"):
            choose("codex", files=files)
    named = choose("codex -c openai_base_url=https://eu.example/codex", files=files)
    assert named.upstream({"chatgpt-account-id": "1"}) == "https://eu.example/codex"


@pytest.mark.parametrize(
    ("command", "environment", "files", "reason"),
    [
        ("gemini", {}, {}, "Gemini CLI offers no way to fold"),
        ("codex -c openai_base_url=https://me:pw@a.example", {}, {}, "not a plain"),
        ("codex", {"ALL_PROXY": "socks5://p"}, {}, "only HTTPS_PROXY"),
        ("codex --oss", {}, {}, "--oss"),
        ("codex", {"OPENAI_BASE_URL": "https://a.example"}, {}, "openai_base_url"),
        ("codex -c model_provider=ollama", {}, {}, "ollama"),
        ("codex", {}, {"system/managed_config.toml": PROVIDERS}, "managed_config.toml"),
        ("codex", {}, {"home/.codex/config.toml": "broken ="}, "cannot be read"),
    ],
)
def test_an_address_that_cannot_be_told_or_taken_over_is_left_alone(choose, command, environment, files, reason):
    with pytest.raises(CannotWrapError, match=reason):
        choose(command, environment, files)


def test_a_proxy_that_the_gateway_obeys_too_is_no_obstacle(choose):
    proxies = dict.fromkeys(("ALL_PROXY", "HTTP_PROXY", "https_proxy"), "http://p")
    assert choose("codex", proxies).upstream


def test_codex_goes_where_its_kind_of_sign_in_would(choose):
    route = choose(r"C:\tools\Codex.CMD exec hi")
    assert route.upstream({}) == "https://api.openai.com/v1" and route.address_is_public
    assert route.upstream({"chatgpt-account-id": "1"}) == "https://chatgpt.com/backend-api/codex"
    assert route.launch(GATEWAY).words[1:] == ["-c", f"openai_base_url={GATEWAY}", "exec", "hi"]


@pytest.mark.parametrize(
    ("command", "upstream", "launched"),
    [
        ("codex", "a", "codex -c model_providers.a.base_url=URL"),
        ("codex --profile=work", "b", "codex -c model_providers.b.base_url=URL --profile=work"),
        (
            'codex exec -c model_provider="b" hi',
            "b",
            'codex exec -c model_provider="b" -c model_providers.b.base_url=URL hi',
        ),
        ("codex -- -pwork", "a", "codex -c model_providers.a.base_url=URL -- -pwork"),
    ],
)
def test_codex_goes_to_the_provider_of_its_config_profile_or_flags(choose, command, upstream, launched):
    files = {
        "home/.codex/config.toml": PROVIDERS,
        "home/.codex/work.config.toml": 'model_provider = "b"',
        "project/.codex/config.toml": 'model_providers.a.base_url = "https://ignored.example"',
    }
    route = choose(command, files=files)
    assert route.upstream({}) == f"https://{upstream}.example/v1"
    assert route.launch("URL").words == launched.split()


@pytest.fixture
def opencode(tmp_path, monkeypatch):
    """Installs a program of that name, which prints this help."""

    def install(help_text):
        (write(tmp_path, {"bin/opencode": f"#!/bin/sh\necho '{help_text}'\n"}) / "bin/opencode").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}/bin")

    return install


@pytest.mark.parametrize(
    ("typed", "launched"),
    [
        ("", "--standalone"),
        (". -c", ". -c --standalone"),
        ("run -m a/b -- -x", "run -m a/b --standalone -- -x"),
        ("run --standalone hello", "run --standalone hello"),
        ("serve --port 1", "serve --port 1"),
    ],
)
def test_opencode_gets_a_server_of_its_own_which_knows_the_gateway(choose, opencode, typed, launched):
    opencode("--standalone  Run with a private server")
    assert " ".join(choose(f"opencode {typed}").launch("url").words) == f"opencode {launched}"


@pytest.mark.parametrize(("typed", "reason"), [("", "needs OpenCode 2"), ("--server=http://a", "start that one")])
def test_an_opencode_that_cannot_have_its_own_server_is_left_alone(choose, opencode, typed, reason):
    opencode("--continue")
    with pytest.raises(CannotWrapError, match=reason):
        choose(f"opencode {typed}")
