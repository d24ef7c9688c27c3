from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.spec import container_spec
from ctxbox.sandbox.mounts.view import View


def test_a_sandbox_has_no_selinux_label_which_would_deny_it_the_workspace():
    spec = container_spec(
        Settings(), image="i", language="shell", view=View(), deployment="d", host_cpus=1, is_rootless=False
    )
    assert set(spec["HostConfig"]["SecurityOpt"]) == {"no-new-privileges", "label=disable"}
