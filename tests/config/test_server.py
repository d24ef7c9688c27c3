from ctxbox.config.server import Settings, load_settings
from tests.support.server import REPOSITORY

SET_BY_COMPOSE = {
    "host",
    "port",
    "database_url",
    "state_dir",
    "roots_mounted_at",
    "postgres_image",
    "caddy_image",
    "build_ca_file",
}


def test_every_setting_passes_through_compose():
    compose = (REPOSITORY / "compose.yaml").read_text()
    assert [
        name for name in Settings.model_fields.keys() - SET_BY_COMPOSE if f" CTXBOX_{name.upper()}:" not in compose
    ] == []


def test_roots_are_separated_by_colons_or_given_as_json(monkeypatch):
    for value, roots in (("/a, b:/c/", ["/a, b", "/c"]), ('["/a:b"]', ["/a:b"])):
        monkeypatch.setenv("CTXBOX_WORKSPACE_ROOTS", value)
        assert list(map(str, load_settings().workspace_roots)) == roots
