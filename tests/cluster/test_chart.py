"""The chart as Helm renders it and the API server takes it, with nothing installed."""

import json

import pytest
import yaml

from ctxbox.sandbox.languages import LANGUAGES
from tests.support.chart import CHART

IMAGE = "image.registry=registry.example.com/team,image.tag=1234567"
OWN_POSTGRES = "postgres.existingSecret=database"


def render(cluster, *settings):
    return cluster.helm("template", "ctxbox", CHART, *(f"--set={text}" for text in settings), check=False)


def objects(cluster, *settings):
    """By kind, as the API server would store them."""
    rendered = render(cluster, IMAGE, *settings)
    assert rendered.returncode == 0, rendered.stderr
    listed = cluster.kubectl("apply", "--dry-run=server", "--output=json", "--filename=-", input=rendered.stdout)
    return {item["kind"]: item for item in json.loads(listed.stdout)["items"]}


def server_of(objects):
    (server,) = objects["DaemonSet"]["spec"]["template"]["spec"]["containers"]
    return server["image"], {variable.pop("name"): variable for variable in server["env"]}


def test_it_lints_with_every_language(cluster):
    languages = f"languages={{{','.join(LANGUAGES)}}}"
    done = cluster.helm("lint", "--strict", CHART, f"--set={IMAGE},{OWN_POSTGRES},{languages}")
    assert "0 chart(s) failed" in done.stdout


def test_your_own_postgres_comes_from_its_secret_and_none_is_bundled(cluster):
    made = objects(cluster, OWN_POSTGRES)
    image, variables = server_of(made)
    assert image == "registry.example.com/team/ctxbox-server:1234567"
    assert variables["CTXBOX_DATABASE_URL"] == {"valueFrom": {"secretKeyRef": {"name": "database", "key": "url"}}}
    assert not {"StatefulSet", "Ingress"} & made.keys()
    assert "StatefulSet" in objects(cluster, "postgres.bundled.enabled=true")


def test_a_load_balancer_or_a_gateway_can_lead_to_the_servers(cluster):
    assert objects(cluster, OWN_POSTGRES, "service.type=LoadBalancer")["Service"]["spec"]["type"] == "LoadBalancer"
    route = "httpRoute.enabled=true,httpRoute.host=ctxbox.example.com,httpRoute.parentRefs[0].name=public"
    made = {item["kind"]: item for item in yaml.safe_load_all(render(cluster, IMAGE, OWN_POSTGRES, route).stdout)}
    spec = made["HTTPRoute"]["spec"]
    assert spec["parentRefs"] == [{"name": "public"}] and spec["hostnames"] == ["ctxbox.example.com"]
    assert spec["rules"][0]["backendRefs"] == [{"name": "ctxbox", "port": 8765}]
    assert "ctxbox.example.com" in server_of(made)[1]["CTXBOX_ALLOWED_HOSTS"]["value"]


def test_settings_reach_the_server_as_they_were_written(cluster):
    settings = "settings.CTXBOX_MAX_EXECUTION_RECORDS=10000000,settings.CTXBOX_SECRET_PATTERNS=$(HOME): a"
    _, variables = server_of(objects(cluster, OWN_POSTGRES, settings))
    assert variables["CTXBOX_MAX_EXECUTION_RECORDS"] == {"value": "10000000"}
    assert variables["CTXBOX_SECRET_PATTERNS"] == {"value": "$$(HOME): a"}  # which Kubernetes makes one `$` again


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("image.registry=", "registry"),
        ("image.tag=a b", "tag"),
        ("imagee.tag=1", "imagee"),
        ("languages={cobol}", "languages"),
        ("settings.POOL_SIZE=3", "POOL_SIZE"),
        ("settings.CTXBOX_WORKSPACE_ROOTS=/home", "CTXBOX_WORKSPACE_ROOTS"),
        ("stateDir=/", "stateDir"),
        ("ingress.enabled=true", "host"),
        ("httpRoute.enabled=true,httpRoute.host=a.example.com", "parentRefs"),
        ("service.type=Public", "type"),
        ("sandbox.runtimeClassHasNoNetwork=true", "runtimeClass"),
        ("postgres.bundled.size=big", "size"),
        ("postgres.bundled.enabled=true", "exactly one of"),
        ("postgres.existingSecret=", "exactly one of"),
    ],
)
def test_a_bad_value_is_refused_by_name(cluster, setting, named):
    refused = render(cluster, IMAGE, OWN_POSTGRES, setting)
    assert refused.returncode != 0 and named in refused.stderr
