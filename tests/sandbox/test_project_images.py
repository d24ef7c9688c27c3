"""A project's packages, really installed from Debian and PyPI."""

import asyncio
import json
import os
import time

import pytest

from ctxbox.config.packages import Packages
from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.package_recipes import LAYER_LABEL, plan_for
from tests.support.developer import Developer
from tests.support.postgres import scratch_database
from tests.support.projects import write
from tests.support.server import Server, docker, text_of, until

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(1200)]

BUILDING = "the server is building their image"


@pytest.fixture(scope="module")
def allowing(postgres_url, template, root, tmp_path_factory):
    with (
        scratch_database(postgres_url, template) as (_, url),
        Server(url, tmp_path_factory.mktemp("packages"), root, packages=True, packages_quota_mib=12) as server,
    ):
        yield server


def records(server):
    return list(server.folder.glob("server/packages/*"))


def images(key):
    return docker("images", "--quiet", f"--filter=label={LAYER_LABEL}={key}").split()


async def once_built(user, project, language, code):
    while BUILDING in (reply := text_of(await user.execute(project, language, code, timeout=120_000))):
        await asyncio.sleep(3)
    return reply


async def test_a_list_is_built_once_in_the_background_shared_and_expired(allowing, project):
    one = write(project / "one", {".ctxbox.toml": '[packages]\napt = ["hello"]\npython = ["Humanize>=4", "cowsay"]'})
    same = write(
        project / "same", {".ctxbox.toml": '[packages]\npython = ["cowsay", "humanize >= 4"]\napt = ["hello"]'}
    )
    plain = write(project / "plain", {"a": ""})
    user = allowing.user()
    meanwhile = await user.output(one, "shell", "echo ran")
    assert meanwhile.startswith("ran\n") and f"This ran without the project's [packages]: {BUILDING}" in meanwhile

    # The calls before this one left containers of the usual image waiting.
    assert await once_built(user, one, "shell", "hello; command -v cowsay | wc -l") == "Hello, world!\n1\n"
    code = "import humanize; print(humanize.intcomma(1000))"
    assert await once_built(allowing.user(), same, "python", code) == "1,000\n"
    assert allowing.log.read_text().count("Building ctxbox-packages:") == 1
    assert "no program `hello`" in text_of(await user.execute(plain, "shell", "hello"))
    write(one, {".ctxbox.toml": ""})
    assert "no program `hello`" in text_of(await user.execute(one, "shell", "hello"))

    (record,) = records(allowing)
    await until(lambda: json.loads(record.read_text() or "{}").get("size_bytes"), seconds=600)
    assert images(record.name)
    for container in allowing.containers():  # a waiting one would hold its image
        docker("rm", "--force", container)
    os.utime(record, (0, time.time() - 15 * 86400))
    await until(lambda: not images(record.name), seconds=300)


@pytest.mark.parametrize(
    ("lists", "problem"),
    [
        ('apt = ["hello", "hel.o"]', "Unable to locate package hel.o"),
        ('python = ["docopt==0.6.2"]', "docopt==0.6.2 (only wheels are installed)"),
        ('python = ["numpy"]', "over 12 MiB (CTXBOX_PACKAGES_QUOTA_MIB)"),
    ],
    ids=["unknown", "source only", "too large"],
)
async def test_a_failed_build_says_why_and_calls_go_on(allowing, project, lists, problem):
    write(project, {".ctxbox.toml": f"[packages]\n{lists}"})
    attempts = allowing.log.read_text().count("Building ctxbox-packages:")
    reply = await once_built(allowing.user(), project, "perl", "print 'ran'")
    assert reply.startswith("ran\n") and "could not be installed" in reply and problem in reply
    assert not records(allowing) and allowing.log.read_text().count("Building ctxbox-packages:") == attempts + 1


async def test_a_prompt_warms_a_sandbox_but_only_a_call_starts_a_build(allowing, project):
    user = allowing.user()
    laptop = Developer(project, user.url, user.token)
    write(laptop.project, {".ctxbox.toml": '[packages]\napt = ["sl"]'})
    builds = allowing.log.read_text().count("Building ctxbox-packages:")
    laptop.hook("UserPromptSubmit", prompt="Look around")
    await until(lambda: allowing.containers("status=running", f"volume={laptop.project}"))
    assert allowing.log.read_text().count("Building ctxbox-packages:") == builds


async def test_a_server_builds_nothing_unless_its_administrator_allows_it(server, user, project):
    write(project, {".ctxbox.toml": '[packages]\napt = ["hello"]'})
    reply = text_of(await user.call("ctx_batch_execute", project, commands=["hello", "hello"]))
    assert reply.count("has not allowed them (CTXBOX_PACKAGES)") == 1 and not records(server)


async def test_over_a_users_quota_the_least_recently_used_list_goes(allowing):
    folder = allowing.folder / "server/packages"
    folder.mkdir(exist_ok=True)
    for age, (name, user_id) in enumerate([("new", 901), ("old", 901), ("others", 902)]):
        draft = write(allowing.folder, {name: json.dumps({"user_id": user_id, "size_bytes": 8 * 2**20})}) / name
        os.utime(draft, (0, time.time() - 60 * age))
        draft.rename(folder / name)
    await until(lambda: not (folder / "old").exists(), seconds=120)
    assert (folder / "new").exists() and (folder / "others").exists()
    for name in ("new", "others"):
        (folder / name).unlink()


def test_no_step_runs_a_program_above_the_packages_and_a_custom_image_is_their_parent():
    packages = Packages(python=("six",))
    plans = {name: plan_for(Settings(), "k", name, packages) for name in ("shell", "typescript", "ruby")}
    assert plans["shell"].key == plans["typescript"].key != plans["ruby"].key
    for plan in plans.values():
        above = [item for item in plan.recipes if item is not plan.layer]
        assert not any(b"RUN" in item.files["Dockerfile"] for item in above)
    assert len(plans["shell"].recipes) == 4 and plans["ruby"].recipes == (plans["ruby"].layer,)
    custom = plan_for(Settings(images="python=team:1"), "k", "python", packages)
    assert b"\nFROM team:1\n" in custom.layer.files["Dockerfile"]
