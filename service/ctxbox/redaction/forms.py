"""Secrets that are known by their own form, or by a fixed form around them."""

import re
from collections.abc import Iterator

from ctxbox.redaction.judging import Span, is_placeholder

# Prefixes, and what follows them in a real token.
_TOKENS = (
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{20,}"),
    (("glpat-", "glrt-", "gldt-", "GOCSPX-", "dckr_pat_", "sk-ant-", "sk-proj-", "ya29.", "hvs."), r"[\w-]{16,}"),
    (("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xoxr-", "xapp-"), r"[\w-]{10,}"),
    (("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"[A-Za-z0-9]{16,}"),
    (("npm_", "hf_", "gsk_", "xai-", "shpat_", "dop_v1_", "lin_api_", "sbp_", "glsa_", "dapi"), r"[A-Za-z0-9]{30,}"),
    # A project's id is a folder's name and 16 hexadecimal digits, so a key must have more than that to show.
    (("sk-",), r"(?=[\w-]{0,60}[A-Za-z0-9]{17})(?=[a-z_-]{0,40}+[A-Z0-9])[\w-]{20,}"),
    (("ctxbox_",), r"[0-9a-f]{10}_[0-9a-f]{8,}"),
    (("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    (("AIza", "pypi-AgE", "AGE-SECRET-KEY-1", "ATATT3", "sntrys_", "tskey-", "PMAK-"), r"[\w=-]{30,}"),
    (("SG.",), r"[\w-]{20,24}+\.[\w-]{30,}"),
    (("eyJ",), r"(?<!-eyJ)(?<!_eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"),
    (("hooks.slack.com/services/", "discord.com/api/webhooks/"), r"[\w/-]{20,}"),
    # A private key's first line in Base64, as Kubernetes keeps it: plain, RSA, EC or OpenSSH.
    (("LS0tLS1CRUdJTiB",), r"(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)[A-Za-z0-9+/=]{16,}"),
)
_ENDS_OF_WORDS = ("sk-", "hf_", "dapi", "eyJ", "AKIA", "ASIA", "AIza", "SG.")

_ARGUMENT = r"(?!-)[\"']?((?<=\")[^\"\n]{1,200}|(?<=')[^'\n]{1,200}|[^\s\"'`;|]{1,200})"
_WEBHOOK = r"https://[^\s\"']{0,200}?hooks?(?:b2)?/(?:[\w@-]{1,80}/){0,5}((?=[a-z]{0,40}+\d)[a-z0-9]{20,})"
_SESSION_COOKIE = r"session(?:id)?=((?=[a-z]{0,40}+\d)[a-z0-9%]{16,}+)(?![-\w])"
_SQL_STRING = r"n?\\?['\"]([^\s'\"\\][^'\"\\\n]{0,200})\\?['\"]"


def _option(program: str, option: str) -> tuple[str, str]:
    """A program's option that takes a password, later in the same command."""
    return program, rf"{program}(?:[^\n|;&]{{0,300}}?)?(?<= ){option}{_ARGUMENT}"


# A trigger, and a pattern over lower-cased text whose first group is the secret. One that starts with a literal is
# several times quicker, so those with a common trigger look behind it.
_CONTEXTS = (
    (
        "://",
        r"://[^\s:/@\"'<>\[]{0,100}+:(?!\d{1,5}[/?#,\"'])([^\s\"'<>]{1,300}?)(?<!/)@(?!sha256:)(?=[^\s@/]{1,300}+(?!@))",
    ),
    ("://", r"://((?=[a-z_-]{0,40}+\d)[a-z0-9_-]{24,200}+)@"),
    ("/bot", r"/bot\d{6,12}:([\w-]{30,})"),
    ("/hook", _WEBHOOK),
    ("webhook", _WEBHOOK),
    ("code=", r"code=(?<=[?&]code=)([\w%+/=-]{24,})"),
    ("session=", _SESSION_COOKIE),
    ("sessionid=", _SESSION_COOKIE),
    (":$", r":(\$(?:[156y]|2[aby]|apr1)\$[\w$./=]{20,})"),  # a password's hash, as in /etc/shadow
    (":5432:", r"(?m)^[\w.*-]{1,100}:5432:[\w*-]{1,60}:[\w*-]{1,60}:(\S{3,200})$"),  # a line of .pgpass
    ("sqlplus ", r"sqlplus (?:-\w+ )?\w{1,60}/([^\s@]{3,100})"),
    ("oracle:", r"oracle:\w{1,8}:\w{1,60}/([^\s@]{3,100})@"),
    ("sudo -s", rf"echo (?:-n )?{_ARGUMENT}[\"']? ?\| ?sudo -s"),
    ("net user ", rf"net user \S{{1,100}} (?!/){_ARGUMENT}"),
    ("vault login ", rf"vault login {_ARGUMENT}"),
    ("7z ", r"7z [aex] (?:[^\n|;&]{0,200}? )?-p[\"']?([^\s\"']+)"),
    ("http -a ", r"http -a [^\s:]{1,100}+:([^\s\"']+)"),
    ("@tcp(", r":([^\s:\"'/]{3,200})@tcp\("),
    (
        "authorization",
        r"authorization[\\\"'\]]{0,3} ?[:=,] {0,4}[\\\"']{0,2}(?:bearer|basic|token|apikey|bot) ([\w.~+/=:-]{4,})",
    ),
    ("bearer ", r"bearer (?=[a-z._-]{0,40}+\d)([\w.~+/=-]{16,})"),
    ("cookie", r"cookie[\\\"']{0,2}: {0,4}[\\\"']{0,2}([\w.-]{1,80}+=[^\r\n\"'\\]{4,})"),
    ("sig", r"sig(?:(?<=[?&]sig)|(?<=[?&]x-amz-sig)|(?<=[?&]x-goog-sig))(?:nature)?=([\w%+/=.-]{8,})"),
    ("key=", r"key=(?<=[?&]key=)([\w%+/=.-]{16,})"),
    (
        "identified ",
        rf"\b(?:user|grant) [^;]{{1,200}}?identified (?:with \w{{1,40}} )?(?:by|as) (?:password )?{_SQL_STRING}",
    ),
    ("identified by ", r"user [^\s;]{1,100} identified by (?!password )([^\s'\";]{3,100})"),
    ("password ", rf"\b(?:create|alter) (?:user|role|login) [^;]{{1,200}}?(?<= )password {_SQL_STRING}"),
    ("machine ", r"machine \S{1,200}\s{1,20}login \S{1,200}\s{1,20}password (\S{3,200})"),
    ("requirepass ", rf"(?:(?m:^)|--|set )requirepass {_ARGUMENT}"),
    ("curl ", r"curl [^\n]{0,300}?(?<= )(?:-u ?|--user[ =])[\"']?[^\s:]{0,100}+:([^\s\"']+)"),
    ("mysql", r"mysql(?:dump|admin)? (?:[^\n|;&]{0,200}? )?-p[\"']?(?!\d{4,5}\b)([^\s\"']+)"),
    ("chpasswd", r"[\"' ][a-z_][\w-]{0,40}:([^\s\"']{3,100})[\"']? ?\| ?(?:sudo )?chpasswd"),
    ("--password-stdin", rf"echo (?:-n )?{_ARGUMENT}[\"']? ?\|[^\n|;]{{1,300}}--password-stdin"),
    ("htpasswd ", rf"htpasswd -[a-z]{{0,4}}b[a-z]{{0,4}} (?:\S{{1,200}} ){{1,2}}{_ARGUMENT}"),
    ("sshpass ", rf"sshpass -p ?{_ARGUMENT}"),
    ("convertto-securestring ", rf"convertto-securestring (?:-string )?{_ARGUMENT}[\"']? -asplaintext"),
    ("rabbitmqctl ", rf"rabbitmqctl (?:add_user|change_password) \S{{1,100}} {_ARGUMENT}"),
    ("auth", r"auth(?<!\.auth)(?: ?= ?)?\([\"'][^\"'\n]{1,100}[\"'], ?[\"']([^\"'\n]{3,200})[\"']\)"),
    ("unseal key ", r"unseal key \d{1,2}: (\S{8,200})"),
    ("set password ", rf"set password (?:for \S{{1,200}} )?= ?(?:password\()?{_SQL_STRING}"),
    ("getconnection(", r"getconnection\([^,()\n]{1,300}, ?\"[^\"\n]{1,100}\", ?\"([^\"\n]{3,200})\"\)"),
    # After a user's name, -p is a password unless it looks like a port, a path or a plain word.
    (" -p ", rf" (?:-u|--user(?:name)?) \S{{1,100}} -p (?=[\"']?[a-z]{{1,40}}\d[^\s:/.]{{0,99}}+(?!\S)){_ARGUMENT}"),
    _option(" login ", r"-p (?!\d{2,5}\b)"),  # docker, podman, helm, az, oc and the like
    _option("redis-cli ", "-a "),
    _option("mongo", r"(?:-u|--username) \S{1,100} -p "),
    _option("sqlcmd ", "-p "),
    _option("ldap", r"-d \S{1,200} -w "),
    _option("smbclient ", r"-u [^\s%]{1,100}%"),
    _option("openssl ", r"-pass(?:in|out|word)? pass:"),
    ("zip -p ", rf"zip -p (?![^\s.]{{1,100}}\.zip){_ARGUMENT}"),
    _option("ssh-keygen ", "-n (?=[\"'][^\"'])"),
    _option("keytool ", "-(?:store|key)pass "),
    _option("gh secret set ", "(?:-b|--body) "),
)
_CHINESE = r"(?:密码|口令|密钥|令牌) ?[是为:：=][:： ]{0,2}[\"'“`]?((?=[A-Za-z]{0,40}+[0-9!@#%_-])[!#-&*-_a-z]{6,})"

TRIGGERS = (*(prefix.lower() for prefixes, _ in _TOKENS for prefix in prefixes), *(trigger for trigger, _ in _CONTEXTS))


def find(text: str, lowered: str, triggers: str) -> Iterator[Span]:
    yield from _tokens(text, triggers)
    for trigger, pattern in _CONTEXTS:
        if trigger in triggers and (trigger != "://" or "@" in lowered):
            spans = (found.span(1) for found in re.finditer(pattern, lowered))
            yield from ((start, end) for start, end in spans if not is_placeholder(text[start:end]))
    if not text.isascii() and ("密" in text or "令" in text):
        yield from (found.span(1) for found in re.finditer(_CHINESE, text))


def _tokens(text: str, triggers: str) -> Iterator[Span]:
    for prefixes, body in _TOKENS:
        for prefix in prefixes:
            if prefix.lower() in triggers and prefix in text:
                literal = re.escape(prefix)
                # A short prefix also ends ordinary words, as in "task-"; an escaped line break is no word.
                apart = rf"(?:(?<![A-Za-z0-9]{literal})|(?<=\\[nrt]{literal}))" if prefix in _ENDS_OF_WORDS else ""
                yield from (found.span() for found in re.finditer(literal + apart + body, text, re.ASCII))
