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


def test_every_setting_is_in_the_reference_and_passes_through_compose():
    reference, compose = ((REPOSITORY / name).read_text() for name in ("docs/reference.md", "compose.yaml"))
    assert [name for name in Settings.model_fields if f"`CTXBOX_{name.upper()}`" not in reference] == []
    assert [
        name for name in Settings.model_fields.keys() - SET_BY_COMPOSE if f" CTXBOX_{name.upper()}:" not in compose
    ] == []


def test_roots_are_separated_by_colons_or_given_as_json(monkeypatch):
    for value, roots in (("/a, b:/c/", ["/a, b", "/c"]), ('["/a:b"]', ["/a:b"])):
        monkeypatch.setenv("CTXBOX_WORKSPACE_ROOTS", value)
        assert list(map(str, load_settings().workspace_roots)) == roots
