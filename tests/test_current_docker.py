"""The first start with Compose alone, on Engine 26 with current Compose and buildx.

Compose hands its builds to `buildx bake`. The test calls that itself, on the same compose.yaml, because conda-forge's
buildx reports no version, and Compose will not build with one that does not.
"""

import json
import shutil
from base64 import b64decode

import pytest

from ctxbox.config.server import Settings
from ctxbox.sandbox.languages import LANGUAGES
from ctxbox.sandbox.recipes import recipe
from tests.support.conda import install_from_conda_forge
from tests.support.private_engine import base_images, private_engine
from tests.support.projects import commit_all, write
from tests.support.server import environment, eventually, run_ctxbox
from tests.support.stack import copy_repository

pytestmark = [pytest.mark.timeout(1800), pytest.mark.docker]

TOOLS = ("docker-compose=5.5.1", "docker-buildx=0.34.1")
START = "docker-compose up --no-build --wait --wait-timeout 600 || { docker-compose logs; false; }"
CRUN = "/var/lib/docker/bin/crun"
RUNTIME_OF_SPARES = (
    "docker ps -q --filter label=ctxbox.language | xargs docker inspect --format {{.HostConfig.Runtime}} | uniq"
)
SHOW_CONFINEMENT = (
    "grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | xargs; ls /sys/class/net; "
    "touch a.txt /a 2>&1 | wc -l; "
    "cd /sys/fs/cgroup; cat pids.max pids/pids.max memory.max memory/memory.limit_in_bytes 2> /dev/null | xargs"
)
CONFINED = f"CapBnd: {0:016} NoNewPrivs: 1 Seccomp: 2\nlo\n2\n256 {2**30}\n"
# The server's container has a client, and a token without roots makes it mirror its folder.
THROUGH_A_MIRROR = """
export CTXBOX_HOME=/tmp/home CTXBOX_URL=http://127.0.0.1:8765 CTXBOX_TOKEN=$(ctxbox token create bo)
mkdir /tmp/shop && cd /tmp/shop && echo mirrored > a.txt
echo 'cat a.txt; dmesg | head -1' | ctxbox exec shell --timeout 120000
"""


def test_the_stack_is_built_and_started_and_runs_a_script_with_runc_crun_and_gvisor(project):
    folder = project.parent
    commit_all(write(project, {"a.txt": "hello\n", ".env": "hunter2"}))
    shutil.copytree(install_from_conda_forge(*TOOLS).parent, folder / "tools", symlinks=True)
    clone = copy_repository(folder / "clone")
    if authority := Settings().build_ca_file:
        shutil.copy(authority, clone / ".build-ca.crt")
    assert run_ctxbox("images", "build", "shell", env=environment()).returncode == 0
    debian, postgres = base_images()
    shell = recipe("shell").tag
    settings = {
        "BASE_IMAGE": debian,
        "POSTGRES_IMAGE": postgres,
        "WORKSPACE_ROOTS": project,
        # These two spare the server building the images that this test does not use.
        "IMAGES": ",".join(f"{language}={shell}" for language in LANGUAGES),
        "FETCH_PUBLIC": "false",
    }
    (clone / ".env").write_text("".join(f"CTXBOX_{name}={value}\n" for name, value in settings.items()))

    with private_engine(folder) as engine:

        def in_clone(script, **options):
            return engine.shell(f"cd {clone}; PATH={folder}/tools/bin:$PATH; {script}", **options)

        assert int(engine.shell("docker version --format {{.Server.Version}}").stdout.partition(".")[0]) >= 26
        engine.load(debian, postgres, shell)

        build = "docker-buildx bake --file compose.yaml --load server"
        refused = in_clone(f"CTXBOX_BUILD_NETWORK=host {build}", check=False)
        assert refused.returncode and "network.host" in refused.stdout + refused.stderr
        in_clone(build)

        in_clone("source scripts/prepare; echo CTXBOX_DOCKER_SOCKET=$(local_docker_socket) >> .env")
        in_clone(START)

        token = in_clone(f"docker-compose exec -T server ctxbox token create ann --root {project}").stdout.strip()
        code = "cat a.txt; grep hunter2 .env; git log --format=%s; stat -c %i a.txt; " + SHOW_CONFINEMENT
        write(folder, {"call.json": json.dumps({"language": "shell", "code": code, "timeout": 120_000})})
        headers = f"-H 'Authorization: Bearer {token}' -H 'X-Ctxbox-Workspace: {project}'"

        def call():
            """The reply, and the runtime of the spare that it leaves."""
            reply = engine.shell(f"curl -sS {headers} --json @{folder}/call.json http://127.0.0.1:8765/v1/exec").stdout
            return reply, eventually(lambda: engine.shell(RUNTIME_OF_SPARES, check=False).stdout.strip())

        engine.shell(f"mv {CRUN} {CRUN}.away")
        with_broken_crun = call()
        engine.shell(f"mv {CRUN}.away {CRUN}")
        in_clone(f"docker-compose stop server; {START}")
        with_crun = call()

        in_clone(f"CTXBOX_RUNTIME=runsc {START}")
        write(folder, {"mirror.sh": THROUGH_A_MIRROR})
        mirrored = in_clone(f"docker-compose exec -T server sh -e < {folder}/mirror.sh").stdout

    assert mirrored.startswith("mirrored\n") and "gVisor" in mirrored
    printed = f"hello\nFirst commit\n{(project / 'a.txt').stat().st_ino}\n{CONFINED}"
    for (reply, runtime), expected in ((with_broken_crun, "runc"), (with_crun, "crun")):
        result = json.loads(reply)
        assert result.get("outcome") == "succeeded", reply
        assert (b64decode(result["stdout_base64"]).decode(), runtime) == (printed, expected)
