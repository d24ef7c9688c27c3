"""Where a server stands in a Kubernetes cluster. Only the chart sets these, as `CTXBOX_CLUSTER_` and the name."""

import os
from pathlib import Path

from pydantic_settings import BaseSettings, SettingsConfigDict

PEER_PORT = 8766


class ClusterSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CTXBOX_CLUSTER_", env_ignore_empty=True, frozen=True)

    release: str
    node: str
    node_address: str
    pod: str
    pod_uid: str
    pod_address: str

    registry: str
    languages: tuple[str, ...] = ()  # empty for all
    pull_secrets: tuple[str, ...] = ()
    runtime_has_no_network: bool = False
    notice_seconds: int = 5  # at shutdown, for the Service and the Ingress to stop sending requests
    peer_secret: Path = Path("/secrets/peers")


def load_cluster_settings() -> ClusterSettings | None:
    """None outside a cluster."""
    return ClusterSettings() if os.environ.get("CTXBOX_CLUSTER_NODE") else None  # type: ignore[call-arg]
