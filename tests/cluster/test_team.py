"""A team on two nodes, from `helm install` to the loss of a node. The tests share one installation."""

import asyncio
import base64
import contextlib
import copy
import json
import os
import uuid
from dataclasses import replace

import pytest

from tests.cluster.site import Site
from tests.support.chart import NAME, POSTGRES_NODE, Installation
from tests.support.cluster import NODES
from tests.support.projects import commit_all, write
from tests.support.server import eventually, text_of, until
from tests.support.traffic import Worker

pytestmark = pytest.mark.anyio

RUNS_PER_USER = 2
LONG_MS = 280_000


@pytest.fixture(scope="module")
def namespace(cluster, tmp_path_factory):
    with Installation(cluster, tmp_path_factory.mktemp("team")) as team:
        yield team


@pytest.fixture(scope="module")
def site(namespace):
    assert namespace.cluster.tag  # which pushes the site's image
    return Site(namespace)


@pytest.fixture(scope="module")
def team(namespace, site):
    settings = {"CTXBOX_NETWORK_ALLOW": f"{site.name},{site.address}", "CTXBOX_MAX_RUNS_PER_USER": RUNS_PER_USER}
    namespace.install(settings=settings)
    namespace.kubectl("rollout", "status", "daemonset/site", "--timeout=300s")
    return namespace


@pytest.fixture(scope="module")
def users(team):
    """One on each node, by node. The servers choose so by themselves."""
    users = [team.user() for _ in NODES]
    for user in users:
        user.request("POST", "/v1/purge", json={"all": True}).raise_for_status()
    by_node = {team.home_of(user): user for user in users}
    assert sorted(by_node) == sorted(NODES)
    return by_node


def unique(word):
    return f"{word}-{uuid.uuid4().hex[:8]}"


async def waiting_call(user, site, gate, first=""):
    """A call that is running by the time that this returns, and prints `done` once the gate is open."""
    arrival = unique("arrived")
    code = f"{first}\n{site.visit(arrival)}; {site.wait_at(gate)}; echo done"
    call = asyncio.create_task(user.output(None, "shell", code, network=True, timeout=LONG_MS))
    await until(lambda: call.done() or site.requests()[arrival], 120)
    assert not call.done(), call.result()
    return call


async def test_two_laptops_sync_run_and_compact_through_the_ingress(team, users, site):
    write(site.folder, {"greeting": "hello\n"})
    laptops = {node: team.laptop(user) for node, user in users.items()}
    animals = dict(zip(NODES, ("numbat", "quokka"), strict=True))

    async def work(laptop, animal):
        commit_all(write(laptop.project, {"name.txt": "unnamed\n", ".gitignore": ".env\n"}), f"Start the {animal}")
        write(laptop.project, {".env": "hunter2"})
        laptop.hook("UserPromptSubmit", prompt=f"Name it {animal}. No Celery.")
        async with laptop.bridge() as client:

            async def execute(language, code, **more):
                return text_of(await client.call_tool("ctx_execute", {"language": language, "code": code} | more))

            code = "cat name.txt; git log --format=%s; grep -rs hunter2 .; true"
            assert (await execute("shell", code)).startswith(f"unnamed\nStart the {animal}\n\nHidden")
            write(laptop.project, {"name.txt": f"{animal}!\n"})
            laptop.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": str(laptop.project / "name.txt")})
            assert await execute("python", "print(open('name.txt').read(), end='')") == f"{animal}!\n"

            download = f"curl -s http://{site.name}/greeting || echo offline"
            assert await execute("shell", download, network=True) == "hello\n"
            assert await execute("shell", download) == "offline\n"
            unlisted = await execute("shell", f"curl -sf http://{site.name}:8080/greeting", network=True)
            assert "The proxy refused" in unlisted

        laptop.hook("PreCompact")
        snapshot = laptop.restore()
        assert [each for each in animals.values() if each in snapshot] == [animal]
        assert "name.txt" in snapshot and "No Celery" in snapshot

    await asyncio.gather(*(work(laptops[node], animals[node]) for node in NODES))
    for node in NODES:
        mirrored = team.cluster.shell(node, f"find {team.state_dir} -name name.txt -exec cat {{}} +").stdout
        assert set(mirrored.split()) == {f"{animals[node]}!"}
    assert "mirrored" in laptops["n2"].run("ctxbox", "doctor", "--language", "shell").stdout


def test_helm_test_passes_on_every_node(team):
    done = team.helm("test", NAME, "--logs", check=False)
    assert done.returncode == 0 and "2 of 2 servers passed" in done.stdout, done.stdout + done.stderr
    assert all(f"ok   {node}: a script has no interface but loopback" in done.stdout for node in NODES)


async def test_a_users_limit_holds_whichever_server_is_asked(team, users, site):
    gate = unique("gate")
    with team.forwarded_port("n1") as first, team.forwarded_port("n2") as second:
        ways = [replace(users["n1"], url=url) for url in (first, second)]
        calls = [await waiting_call(user, site, gate) for user in ways]
        assert len(calls) == RUNS_PER_USER
        refusals = await asyncio.gather(*(user.execute(None, "shell", "echo ran", timeout=2000) for user in ways))
        assert all(text_of(refusal).startswith("Busy: no slot") for refusal in refusals)
        assert await replace(users["n2"], url=first).output(None, "shell", "echo ran") == "ran\n"

        site.open(gate)
        assert all(output.startswith("done\n") for output in await asyncio.gather(*calls))
        assert await ways[1].output(None, "shell", "echo ran") == "ran\n"


def test_the_peers_port_serves_only_a_caller_with_their_certificate(team, site):
    secret = json.loads(team.kubectl("get", f"secret/{NAME}-peers", "--output=json").stdout)["data"]
    write(site.folder, {name: base64.b64decode(content) for name, content in secret.items()})
    for pod in team.servers().values():
        request = ("curl", "--silent", "--fail", "--insecure", f"https://{pod['status']['podIP']}:8766/healthz")
        assert site.run(*request, "--cert", "/site/tls.crt", "--key", "/site/tls.key").returncode == 0
        stranger = site.run(*request)
        assert stranger.returncode != 0 and stranger.stdout == ""


def _container(pod):
    return pod["spec"]["containers"][0]


FORBIDDEN_CHANGES = {
    "on its server's own node": lambda pod: pod["spec"].update(nodeName="n2"),
    "shares nothing of the node's": lambda pod: pod["spec"].update(hostPID=True),
    "has no service account's token": lambda pod: pod["spec"].update(automountServiceAccountToken=True),
    "mounts only memory": lambda pod: pod["spec"]["volumes"].append({"name": "x", "secret": {"secretName": "tls"}}),
    "paths in the state folder": lambda pod: pod["spec"]["volumes"][-1]["hostPath"].update(path="/etc"),
    "read-only": lambda pod: _container(pod)["volumeMounts"][-1].update(readOnly=False),
    "no privileges": lambda pod: _container(pod)["securityContext"].update(allowPrivilegeEscalation=True),
    "secrets": lambda pod: _container(pod).update(envFrom=[{"secretRef": {"name": "tls"}}]),
    "not root": lambda pod: _container(pod)["securityContext"].update(runAsUser=0),
    "deletes its network": lambda pod: pod["spec"]["initContainers"][0].update(command=["sh"]),
    "its release's sandboxes": lambda pod: pod["metadata"]["labels"].update({"app.kubernetes.io/component": "server"}),
}


async def test_a_server_may_create_a_sandbox_and_no_other_pod(team, users):
    await users["n1"].output(None, "shell", "true")
    sandbox = eventually(lambda: [pod for pod in team.pods("sandbox") if pod["spec"]["nodeName"] == "n1"], pause=1)[0]
    allowed = sandbox | {"metadata": {"name": "copy", "labels": sandbox["metadata"]["labels"]}, "status": {}}
    bound_to_server = ("--bound-object-kind=Pod", f"--bound-object-name={team.servers()['n1']['metadata']['name']}")
    token = team.kubectl("create", "token", NAME, *bound_to_server).stdout.strip()

    def refusal(*arguments, manifest=None):
        done = team.kubectl(f"--token={token}", *arguments, input=json.dumps(manifest), check=False)
        return done.stderr if done.returncode else ""

    create = ("create", "--dry-run=server", "--validate=false", "--filename=-")
    assert refusal(*create, manifest=allowed) == ""
    for words, change in FORBIDDEN_CHANGES.items():
        pod = copy.deepcopy(allowed)
        change(pod)
        assert words in refusal(*create, manifest=pod)
    assert "its release's sandboxes" in refusal("delete", "--dry-run=server", f"pod/{NAME}-postgres-0")
    assert "forbidden" in refusal("get", "secrets")


async def test_no_output_reaches_a_nodes_logs_or_disk(team, users, site):
    def files_with(text):
        """Of those written since the installation began. Postgres's volume is where long output belongs."""
        recent = f"-path '*/volumes/*disk-*' -prune -o -type f -cnewer {site.folder}/began -print0"
        script = f"find /var/log /var/lib /run /tmp -xdev {recent} | xargs -0r grep -lsF -- {text} || true"
        return [path for machine in ("cp", *NODES) for path in team.cluster.shell(machine, script).stdout.split()]

    (site.folder / "began").touch()
    secret, logged, gate = unique("secret"), unique("logged"), unique("gate")
    printing = f"""
        word=$(echo {secret[::-1]} | rev)
        echo $word; echo $word >&2; echo $word > /tmp/file; echo $word > /dev/shm/file
        for place in /proc/1/fd/1 /proc/1/fd/2 /dev/termination-log /root/termination-log /etc/hosts; do
            (echo $word >> $place) 2> /dev/null
        done
        {site.visit(logged)}"""
    calls = [await waiting_call(user, site, gate, printing) for user in users.values()]
    assert files_with(secret) == []  # while the pods are there, since their logs go with them
    site.open(gate)
    assert all(output.startswith(f"{secret}\ndone\n") for output in await asyncio.gather(*calls))
    assert files_with(secret) == []
    assert len([path for path in files_with(logged) if path.startswith("/var/log/pods/")]) == len(NODES)


class RemoteWorker(Worker):
    """Each script first calls the site on its node, so its runs are counted even where no server hears of them."""

    timeout_seconds = 60  # beside the other tests, a pod can take over 15 s to start
    # The Ingress holds a request that it sent to a lost node, and the client bears that for 90 s. A call can meet two.
    late_seconds = 155

    def __init__(self, user, folder, site):
        super().__init__(user, folder)
        self._site = site
        self.gate = None  # for scripts to wait at
        self.developer.env["CTXBOX_CA_FILE"] = str(user.ca_file)
        self.large_file = unique("large")
        write(self.developer.project, {self.large_file: os.urandom(2**20)})

    def script(self, mark):
        script = super().script(mark)
        steps = (self._site.visit(mark), self._site.wait_at(self.gate) if self.gate else "", script["code"])
        return script | {"code": "\n".join(steps), "network": True}

    def count_runs(self):
        return {path: count for path, count in self._site.requests().items() if path.startswith(self.prefix)}


def copies(team, node, worker):
    """That node's of the worker's large file, as their inodes and times of writing."""
    script = f"find {team.state_dir} -name {worker.large_file} -printf '%i@%C@\\n'"
    return team.cluster.shell(node, script).stdout.split()


@contextlib.asynccontextmanager
async def traffic(users, site, folder):
    """The fault goes inside, and may use the workers, by node."""
    workers = {}
    for node, user in users.items():
        user.request("POST", "/v1/purge", json={"all": True}).raise_for_status()
        workers[node] = RemoteWorker(user, folder / node, site)
    async with workers["n1"], workers["n2"]:
        await all_are_served(workers)
        yield workers
    for worker in workers.values():
        await worker.check()


async def all_are_served(workers):
    await asyncio.gather(*(worker.is_served(seconds=240) for worker in workers.values()))


@pytest.mark.timeout(600)
async def test_an_upgrade_under_traffic_fails_no_call(team, users, site, tmp_path):
    def names(pods):
        return {pod["metadata"]["name"] for pod in pods}

    old, gate = names(team.pods("server")), unique("gate")
    async with traffic(users, site, tmp_path) as workers:
        mirrored = {node: copies(team, node, worker) for node, worker in workers.items()}
        long_calls = [await waiting_call(user, site, gate) for user in users.values()]
        await asyncio.to_thread(team.upgrade, settings={"CTXBOX_POOL_IDLE_SECONDS": 500})
        await until(lambda: not old & names(team.servers().values()), 240, pause=1)
        await all_are_served(workers)

        site.open(gate)
        # One that took about a minute also gives a handle.
        assert all(output.startswith("done\n") for output in await asyncio.gather(*long_calls))
        await until(lambda: not old & names(team.pods("server")), 120, pause=1)
        await all_are_served(workers)
    for node, worker in workers.items():
        assert worker.failures == []
        assert len(mirrored[node]) == 1 and copies(team, node, worker) == mirrored[node]


def test_a_cordoned_node_hands_its_users_over(team):
    user = team.user()

    def home():
        user.request("POST", "/v1/purge", json={"all": True}).raise_for_status()
        return team.home_of(user)

    node = home()
    team.cluster.kubectl("cordon", node)
    try:
        eventually(lambda: home() != node, seconds=60, pause=1)
    finally:
        team.cluster.kubectl("uncordon", node)
    eventually(lambda: team.sql("SELECT count(*) FROM servers WHERE takes_users") == "2", seconds=60, pause=1)


@pytest.mark.timeout(600)
async def test_a_lost_node_costs_its_user_one_upload_and_clear_errors(team, users, site, tmp_path):
    (lost,) = set(NODES) - {POSTGRES_NODE}
    address = team.servers()[lost]["status"]["podIP"]
    connections = f"SELECT count(*) FROM pg_stat_activity WHERE client_addr = '{address}'"
    assert team.sql(connections) != "0"
    with contextlib.ExitStack() as outage:
        async with traffic(users, site, tmp_path) as workers:
            mover = workers[lost]
            assert (len(copies(team, lost, mover)), copies(team, POSTGRES_NODE, mover)) == (1, [])
            mover.gate = unique("gate")
            await until(lambda: site.requests()[mover.gate], 120)
            outage.enter_context(team.cluster.cut_off(lost))
            site.open(mover.gate)

            await until(lambda: team.sql(connections) == "0", 120, pause=1)  # their locks go with them
            await all_are_served(workers)
            uploaded = copies(team, POSTGRES_NODE, mover)
            await all_are_served(workers)  # by now, every call that met the fault has ended
            failures = [list(worker.failures) for worker in workers.values()]
            await all_are_served(workers)
        assert team.home_of(mover.user) == POSTGRES_NODE
        assert len(uploaded) == 1 and copies(team, POSTGRES_NODE, mover) == uploaded
        assert [worker.failures for worker in workers.values()] == failures
        assert mover.runs.keys() - mover.handles.keys()  # a script ran whose answer was lost, and it ran once
    eventually(lambda: team.sql("SELECT count(*) FROM servers") == "2", seconds=120, pause=1)
