import pytest

from ctxbox.workspace.hidden import HiddenRules

SECRET = """
    .env .env.production .env-prod .env_local deploy/prod.env .dev.vars .dev.vars.staging www.example.com.key
    terraform.tfstate terraform.tfstate.backup .terraform/terraform.tfstate terraform.tfvars prod.auto.tfvars.json
    credentials.json gcp-credentials.json service-account.json serviceAccountKey.json client_secret_12.apps.json
    kubeconfig prod.kubeconfig config/secrets.yml k8s/db-secret.yaml .streamlit/secrets.toml secrets.prod.json
    local.settings.json wp-config.php AuthKey_AB12.p8 android/release.keystore config/master.key deploy_rsa
    secrets/db_password.txt admin_accessKeys.csv .git/git-crypt/keys/default .ssh/config.example kubeconfig/id_rsa
"""
ORDINARY = """
    secrets.py secrets.ts app/secrets/store.go credentials.go credentials/provider.go pkg/kubeconfig/load.go
    kubeconfig_test.go .env.example .env.local.example .env-sample example.env terraform.tfvars.example env.ts
    secrets.example.yml credentials.sample.json chart/templates/secret.yaml chart/templates/db-secret.yaml
    .github/workflows/secrets.yml locales/en/credentials.json serviceaccount.yaml .secrets.baseline id_rsa.pub
    main.tf wp-config-sample.php org.shop.env/Main.java .git/refs/heads/kubeconfig tokens.json settings.json
"""


@pytest.mark.parametrize("path", SECRET.split())
def test_an_ordinary_secret_file_is_hidden(path):
    assert HiddenRules().hides(path) and HiddenRules().hides(f"services/api/{path}")


@pytest.mark.parametrize("path", ORDINARY.split())
def test_source_and_examples_with_like_names_are_not(path):
    folders = [path[:end] for end, character in enumerate(path) if character == "/"]
    assert not HiddenRules().hides(path)
    assert not any(HiddenRules().hides(folder, is_folder=True) for folder in folders)
