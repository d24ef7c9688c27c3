import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.client.screening.calls import prints_credentials


@pytest.mark.parametrize(
    "command",
    [
        *("printenv DB_PASSWORD", "echo $API_KEY", 'printf %s "${GITHUB_TOKEN}" | base64', "env", "env | cut -d= -f2"),
        *("echo $env:API_KEY", "$env:API_KEY", "Get-ChildItem env:", "export -p", "cd api && sudo printenv SECRET"),
        *("kubectl get secret db -o yaml", "kubectl -n a get secrets/db -ojsonpath='{.data.a}' | base64 -d"),
        *("kubectl config view --raw", "kubectl create token ci", "kubectl exec web -- env"),
        *("terraform output -raw db", "vault kv get app/db", "vault token create", "op read op://a/b/c"),
        *(
            "aws secretsmanager get-secret-value --secret-id a",
            "aws iam create-access-key",
            "aws ecr get-login-password",
        ),
        *("aws ssm get-parameter --name a --with-decryption", "aws configure export-credentials"),
        "aws ecr get-login-password",
        *("gcloud auth print-access-token", "gcloud secrets versions access latest --secret=a", "gh auth token"),
        *("az storage account keys list -n a", "az keyvault secret show -n a", "az account get-access-token"),
        *("security find-generic-password -w -s a", "heroku config -a shop", "sops -d a.yaml", "pass show mail"),
        *("docker exec db printenv POSTGRES_PASSWORD", "ssh web 'echo $DB_PASSWORD'", "bash -lc 'gh auth token'"),
        *("T=$(gh auth token); echo $T", 'echo "is $(vault kv get a)"', "gh auth token 2>/dev/null"),
        *("python -c \"import os; print(os.environ['API_KEY'])\"", "node -e 'console.log(process.env.NPM_TOKEN)'"),
    ],
)
def test_a_command_that_exists_to_print_secrets_is_known(command):
    assert prints_credentials({"command": command})
    if "'" not in command and '"' not in command and " " in command and command[0].islower():
        assert prints_credentials({"input": f"text(await tools.exec_command({json.dumps({'cmd': command})}))"})


@pytest.mark.parametrize(
    "command",
    [
        *("printenv PATH", "echo $HOME $PWD", "echo ${#API_KEY} ${API_KEY:+set}", "env CI=1 npm test", "set -e; make"),
        *("kubectl get secrets", "kubectl get pods -o yaml", "terraform plan", "gh secret list", "vault status"),
        *("aws s3 ls", "aws secretsmanager list-secrets", "gcloud config list", "git config --list"),
        *('curl -H "Authorization: Bearer $(gh auth token)" example.org', "gh auth token > token.txt"),
        *("aws ecr get-login-password | docker login --password-stdin a", "echo $TOKEN | gh auth login --with-token"),
        *("rg get token", "pytest -k get-token", "git show secret", "git commit -m 'print the token'", "npm test"),
        *("for key in a b; do echo $key; done", "python - <<E\nif a:\n    pass\nE", "source .venv/bin/activate"),
        *("cat > a.sh <<E\necho $API_KEY\nenv\nE\nmake", "python - <<E\nnames = set(words)\nE"),
    ],
)
def test_a_command_that_only_uses_or_lists_them_is_not(command):
    assert not prints_credentials({"command": command})


@given(
    st.lists(st.sampled_from(["env", "ssh", "$(", ")", "'", '"', "|", ";", " ", "\n", "echo", "<<", "\\"])).map("".join)
)
def test_whatever_follows_such_a_command_it_is_known(rest):
    assert prints_credentials({"command": f"gh auth token; {rest}"})
