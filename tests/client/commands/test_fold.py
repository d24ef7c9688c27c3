"""Where `ctxbox fold` tells the mod to fold."""

import json

import pytest

from ctxbox.agents.claude_code.folding import VERSION
from tests.support.developer import Developer
from tests.support.projects import write


@pytest.mark.parametrize(
    ("config_in", "folds"), [(".", False), ("apps", False), ("apps/api", False), ("apps/web", True)]
)
def test_any_config_from_the_top_down_to_the_agents_folder_turns_folding_off(tmp_path, config_in, folds):
    developer = Developer(tmp_path)
    write(developer.project, {".git/HEAD": "ref: refs/heads/main", "apps/api/main.py": ""})
    write(developer.project, {f"{config_in}/.ctxbox.toml": "fold = false"})
    request = {"version": VERSION, "event": "start", "session": "s1", "folder": str(developer.project / "apps/api")}
    login = {"CTXBOX_URL": "http://127.0.0.1:1", "CTXBOX_TOKEN": "unused"}
    assert ("window" in developer.run("ctxbox", "fold", input=json.dumps(request), **login).stdout) == folds
