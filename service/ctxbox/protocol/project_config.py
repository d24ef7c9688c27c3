"""A project's config file, which both ends read."""

CONFIG_FILE = ".ctxbox.toml"
MAX_CONFIG_BYTES = 64 * 1024
