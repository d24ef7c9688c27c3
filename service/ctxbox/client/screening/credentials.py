"""Whether a command exists to print secrets. Their bare values have no name or shape that redaction could go by."""

import re

from ctxbox.base.file_printers import FILE_PRINTERS
from ctxbox.client.screening.rough_parsing import RoughProgram, rough_programs
from ctxbox.redaction.judging import strength, word_set

# Most tools say so in their subcommands, as `gcloud auth print-access-token` and `az storage account keys list` do.
_NOUNS = word_set("secret secrets token password credential credentials creds key keys apikey accesskey kubeconfig")
_VERBS = word_set("get show print read view reveal access list create generate export download decrypt regenerate find")
# These do not. Each entry is a program and words that its arguments hold.
_OTHER_COMMANDS = (
    *("terraform output", "terraform state pull", "terraform state show", "terraform show -json", "tofu output"),
    *("terragrunt output", "pulumi --show-secrets", "pulumi config get", "helm get values"),
    *("vault kv get", "vault read", "vault login", "vault unwrap", "vault operator init", "bao kv get", "bao read"),
    *("op read", "op item get", "op inject", "op signin", "bw get", "bw list items", "bw unlock", "pass", "gopass"),
    *("lpass show", "secret-tool lookup", "keyring get", "doppler secrets", "infisical secrets", "infisical export"),
    *("sops -d", "sops --decrypt", "sops decrypt", "gpg -d", "gpg --decrypt", "gpg --export-secret-keys", "age -d"),
    *("ansible-vault view", "chamber read", "chamber env", "chamber export", "dotenvx get", "git credential fill"),
    *("gh auth token", "gh auth --show-token", "glab auth --show-token", "kubectl config view --raw", "oc whoami -t"),
    *("aws --with-decryption", "aws configure get", "aws sts assume-role", "aws kms decrypt", "az create-for-rbac"),
    *("az credential reset", "az show-connection-string", "az appsettings list", "az connection-string list"),
    *("heroku config", "heroku config:get", "heroku auth:token", "fly auth token", "flyctl auth token"),
    *("railway variables", "netlify env:get", "netlify env:list", "rails credentials:show", "rails secret"),
    *("openssl rand", "openssl genrsa", "openssl genpkey", "wg genkey", "pwgen", "get-secret", "get-azkeyvaultsecret"),
)
# Their arguments are the user's own words, and no subcommands.
_NO_SUBCOMMANDS = FILE_PRINTERS | word_set("git ls find fd cd mkdir rm cp mv touch man pytest make go cargo curl")
_PRINTS_ARGUMENTS = word_set("echo printf print write-output write-host")
_PRINTS_ENVIRONMENT = word_set("env set export declare typeset")
_RUNS_COMMANDS = word_set("sh bash zsh pwsh powershell ssh su docker docker-compose podman kubectl oc ctxbox heroku uv")
_INTERPRETERS = ("python", "node", "bun", "deno", "ruby", "php", "perl", "uv")
_SUBSTITUTION = r"\$\(([^()]{1,1000})\)"
_VARIABLE = r"(?i)\$(?:env:|\{)?(\w++)(?!:?\+)"  # `${#NAME}` and `${NAME:+set}` show no value
_PRINTED_IN_CODE = (
    r"(?:print|puts|log|echo|write)[^\n;]{0,40}?(?:environ|getenv|[eE][nN][vV])(?:\.get)?[(\[.]\\?[\"']?(\w+)"
)
_STRING = r"\"([^\"\n]{3,1000})\"|'([^'\n]{3,1000})'|`([^`\n]{3,1000})`"
_MAX_NESTING = 3


def command_prints_credentials(line: str, depth: int = 0) -> bool:
    if _code_prints_variable(line) and any(program.name.startswith(_INTERPRETERS) for program in rough_programs(line)):
        return True
    filled: list[str] = []  # variables that the command fills with a secret
    if "$(" in line and depth < _MAX_NESTING:
        line = re.sub(_SUBSTITUTION, lambda inner: _substituted(inner[1], depth), line)
        filled = re.findall(r"(\w+)=\"?\$SECRET", line)
    programs = rough_programs(line)
    for place, program in enumerate(programs):
        if _prints_credentials(program, filled, depth) and _is_shown(programs[place:]):
            return True
    return False


def code_prints_credentials(code: str) -> bool:
    """For a script in any language, whose strings may be commands."""
    strings = ("".join(found) for found in re.findall(_STRING, code))
    commands = (string for string in strings if string.partition(" ")[0].islower() and " " in string)
    return _code_prints_variable(code) or any(map(command_prints_credentials, commands))


def _code_prints_variable(code: str) -> bool:
    return "env" in code.lower() and any(map(_is_secret_name, re.findall(_PRINTED_IN_CODE, code)))


def _substituted(inner: str, depth: int) -> str:
    return "$SECRET" if command_prints_credentials(inner, depth + 1) else "x"


def _is_shown(programs: list[RoughProgram]) -> bool:
    """Whether the first program's output reaches the agent, and does not go to a file or to a program that uses it."""
    for place, program in enumerate(programs):
        if place and not program.piped:
            break
        if program.writes or (place and program.name not in FILE_PRINTERS | {"tee", "xargs", "python", "python3"}):
            return False
    return True


def _prints_credentials(program: RoughProgram, filled: list[str], depth: int) -> bool:
    name = program.name
    arguments = program.words[1:]
    if name in _PRINTS_ARGUMENTS or name.startswith("$env:"):
        text = " ".join(program.words)
        variables = re.findall(_VARIABLE, text) if "$" in text else []
        return any(variable in filled or _is_secret_name(variable) for variable in variables)
    if name == "printenv":
        return not arguments or any(map(_is_secret_name, arguments))
    if name in _PRINTS_ENVIRONMENT and arguments in ([], ["-p"], ["-x"], ["-0"]):
        return True
    if name in ("get-childitem", "gci", "dir") and arguments:
        return arguments[0].lower().startswith("env:")
    if name in _RUNS_COMMANDS | {"env", "timeout"} and depth < _MAX_NESTING and _runs_one(program, depth):
        return True
    if any(_matches(entry, program) for entry in _OTHER_COMMANDS if entry.startswith(name)):
        return True
    if name in ("kubectl", "oc") and "get" in arguments:  # without a format, it lists only the names
        names_secrets = any(re.search(r"(?:^|,)secrets?(?:$|[/,])", word) for word in arguments)
        return names_secrets and any(word.startswith(("-o", "--output", "--template")) for word in arguments)
    return name not in _NO_SUBCOMMANDS and _names_a_reveal(arguments)


def _runs_one(program: RoughProgram, depth: int) -> bool:
    """As in `docker exec db printenv DB_PASSWORD` and `ssh web 'vault kv get app'`."""
    words = program.words[:30]
    if any(" " in word and command_prints_credentials(word, depth + 1) for word in words):
        return True
    inner = (RoughProgram(words[place:], piped=False) for place in range(2 - (program.name == "env"), len(words)))
    return any(_prints_credentials(each, [], _MAX_NESTING) for each in inner if each.name not in ("set", "export"))


def _matches(entry: str, program: RoughProgram) -> bool:
    name, *words = entry.split()
    return name == program.name and set(words) <= set(program.words)


def _names_a_reveal(arguments: list[str]) -> bool:
    subcommands = [word for word in arguments[:8] if word[:1].isalpha() and " " not in word and "/" not in word]
    words = {part for word in subcommands for part in word.replace(":", "-").split("-")}
    verbs = words & _VERBS
    lists_names = verbs <= {"list", "create"} and not words.isdisjoint(("secret", "secrets"))
    return bool(verbs) and not lists_names and not words.isdisjoint(_NOUNS)


def _is_secret_name(variable: str) -> bool:
    return variable not in ("PWD", "OLDPWD", "key") and (strength(variable.upper()) > 0 or variable.endswith("DSN"))
