import contextlib

import pytest

from tests.support.mirrors import Laptop


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CTXBOX_HOME", str(tmp_path / "ctxbox"))
    return tmp_path / "home"


@pytest.fixture
def laptop_at(server, user, home):
    with contextlib.ExitStack() as stack:
        yield lambda folder, **more: stack.enter_context(contextlib.closing(Laptop(server, user, folder, **more)))


@pytest.fixture
def laptop(laptop_at, project):
    return laptop_at(project)
