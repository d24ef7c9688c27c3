"""The files that count as secret in every project, in gitignore syntax. Each pattern holds at any depth."""

# People commit examples of these under similar names, and other programs use the same names for other things.
_SETTINGS = """
    .env .env.* .env-* .env_* *.env .envrc .envrc.* .flaskenv .renviron .dev.vars .dev.vars.* *.env.local
    *.tfvars *.tfvars.json *.pkrvars.hcl .secrets.* secret.json secret.yml secret.yaml
    secrets.json secrets.yml secrets.yaml secrets.toml secrets.ini secrets.properties secrets.txt secrets.xml
    secrets.*.json secrets.*.yml secrets.*.yaml secrets.*.toml *.secrets.json *.secrets.yml *.secrets.yaml
    credentials.json credentials.yml credentials.yaml credentials.toml credentials.ini credentials.xml credentials.txt
    *-credentials.json *_credentials.json client_secret*.json *firebase-adminsdk*.json
    service-account*.json service_account*.json serviceaccount*.json *-service-account.json *_service_account.json
    keyfile.json sa-key.json *-sa-key.json gcp*-key.json private-key.json token.pickle
    kubeconfig *-kubeconfig *.kubeconfig *kubeconfig.yml *kubeconfig.yaml kubeconfig-*.yaml k3s.yaml
    *-secret.yml *-secret.yaml *-secrets.yml *-secrets.yaml secrets.cfg secrets.conf secrets.plist secrets.xcconfig
    .env~ env.local cypress.env.json *.private.env.json *.postman_environment.json credentials
"""
_EXAMPLES = """
    .env*.example .env*.sample .env*.template .env*.dist .env*.tpl .env*.schema .env-example .env-sample .env-template
    .env_example .env_sample .env_template .dev.vars*.example .dev.vars*.sample .secrets.baseline
    example.env sample.env template.env *.example.env *.sample.env *.template.env
    example*.tfvars sample*.tfvars *.example.tfvars *.sample.tfvars
    *.example.json *.example.yml *.example.yaml *.example.toml *.sample.json *.sample.yml *.sample.yaml *.sample.toml
    *.template.json *.template.yml *.template.yaml *.schema.json *-example.json *_example.json
    **/templates/**/*secret*.yml **/templates/**/*secret*.yaml *external-secret*.yaml *sealed-secret*.yaml
    **/.github/workflows/*.yml **/.github/workflows/*.yaml
    **/locales/**/*.json **/locales/**/*.yml **/i18n/**/*.json
"""
_KEYS = """
    *.pem *.key *.p8 *.pk8 *.p12 *.pfx *.pkcs12 *.ppk *.jks *.jceks *.bks *.keystore *.keytab *.kdbx *.ovpn *.secret
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_ed25519 ssh_host_*_key !id_*.pub secring.gpg private*.asc
    **/git-crypt/keys/ .vault_pass* .vault-pass* vault_pass.txt vault-password.txt **/sops/age/keys.txt
    **/secrets/*.txt password.txt passwords.txt token.txt api_key.txt api-key.txt apikey.txt .token acme.json
"""
_PROJECT_STATE = """
    *.tfstate *.tfstate.* *.tfplan tfplan
    local.properties local.settings.json wp-config.php key.properties keystore.properties *.publishsettings
    *.pubxml.user *accesskeys.csv credentials.csv *_credentials.csv .htpasswd .secret .secrets .sentryclirc
    **/.vscode/sftp.json sftp-config.json .ftpconfig **/.auth/*.json .*_history
"""
# Where programs keep their logins, ours first.
_LOGINS = """
    **/ctxbox/login.json .git-credentials .netrc _netrc .npmrc .pgpass .pypirc .my.cnf .mylogin.cnf .s3cfg .boto
    .dockercfg .dockerconfigjson .terraformrc .databrickscfg .vault-token rclone.conf kaggle.json
    .authinfo .msmtprc .passwd-s3fs .smbcredentials .pg_service.conf .oci/ **/.dbt/profiles.yml **/.m2/settings.xml
    .aws/ .gnupg/ .ssh/ .kube/ **/.config/gcloud/ **/.azure/*token* **/.config/gh/hosts.yml
    **/.cargo/credentials* **/.gem/credentials **/.terraform.d/credentials* **/.docker/config.json
    **/.claude/.credentials.json **/.codex/auth.json **/.gemini/oauth_creds.json **/.composer/auth.json
"""

# Folders of source code, and git's branches, may have the name of a secret file.
_NAMESAKES = """
    *kubeconfig/ credentials/ tfplan/ ?*.env/ *.keystore/ *.secret/ *_rsa/ *_ed25519/
    **/refs/heads/** **/refs/remotes/** **/refs/tags/**
"""

# A `!` undoes only the patterns before it.
DEFAULT_SECRET_PATTERNS = (
    *_SETTINGS.split(),
    *(f"!{pattern}" for pattern in _EXAMPLES.split()),
    *_KEYS.split(),
    *_PROJECT_STATE.split(),
    *(f"!{pattern}" for pattern in _NAMESAKES.split()),
    *_LOGINS.split(),
)
