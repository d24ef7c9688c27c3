"""Whether Codex's sign-in is one whose requests go to OpenAI's general hosts.

A ChatGPT workspace can be bound to a region. Codex learns that host from OpenAI at each start, and the gateway cannot.
"""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctxbox.agents.wrapping import CannotWrapError

_CLAIMS = "https://api.openai.com/auth"
_RESIDENCIES = ("chatgpt_data_residency", "chatgpt_compute_residency")
_ANY_REGION = "no_constraint"
_PLANS_WITHOUT_REGIONS = ("free", "go", "plus", "pro", "prolite", "team")
_ADVICE = "to fold, set openai_base_url in Codex's config to the address that it uses"


def require_general_host(home: Path) -> None:
    """Raises `CannotWrapError` unless the sign-in in this folder is an API key, or is bound to no region."""
    try:
        tokens = json.loads((home / "auth.json").read_bytes()).get("tokens")
        if not tokens:
            return
        claims = _claims(tokens["id_token"]) | _claims(tokens["access_token"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise CannotWrapError(f"{home / 'auth.json'} does not show how Codex is signed in; {_ADVICE}") from None
    if _may_be_bound(claims):
        raise CannotWrapError(f"your ChatGPT workspace may be bound to a region with its own host; {_ADVICE}")


def _may_be_bound(claims: Mapping[str, Any]) -> bool:
    if claims.get("chatgpt_account_is_fedramp"):
        return True
    residencies = [claims[name] for name in _RESIDENCIES if claims.get(name)]
    if residencies:
        return any(residency != _ANY_REGION for residency in residencies)
    return claims.get("chatgpt_plan_type") not in _PLANS_WITHOUT_REGIONS


def _claims(token: str) -> dict[str, Any]:
    """What a JSON web token says of its ChatGPT account."""
    payload = token.split(".")[1]
    return dict(json.loads(base64.urlsafe_b64decode(payload + "=="))[_CLAIMS])
