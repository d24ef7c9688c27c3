"""Why a pod did not serve, in words that name the fix. No I/O."""

from ctxbox.base.errors import UnavailableError
from ctxbox.sandbox.backend import FullError, MountFailedError
from ctxbox.sandbox.container import IsolationError
from ctxbox.sandbox.kubernetes.api import Manifest

_ON_ITS_WAY = ("ContainerCreating", "PodInitializing")
_ADVICE = {
    "OutOfpods": "lower CTXBOX_POOL_SIZE, or raise the kubelet's maxPods",
    "OutOfcpu": "leave some of the node's CPU unrequested",
    "OutOfmemory": "leave some of the node's memory unrequested",
    "ErrImagePull": "push it with scripts/push-images, and check image.registry and image.pullSecrets",
}
_ADVICE["ImagePullBackOff"] = _ADVICE["ErrImagePull"]


def start_failure(status: Manifest) -> UnavailableError | None:
    """None while the pod may yet start."""
    if status.get("reason"):  # the kubelet would not admit it
        return _explain(status)
    for state in _states(status):
        waiting = state.get("waiting")
        if waiting and waiting.get("reason") not in _ON_ITS_WAY:
            return _explain(waiting)
        if state.get("terminated", {}).get("exitCode"):
            return _explain(state["terminated"])
    return None


def ending_of(status: Manifest) -> Manifest | None:
    """How the sandbox ended. None until the kubelet has seen that."""
    for container in status.get("containerStatuses", ()):
        if ended := container.get("state", {}).get("terminated"):
            return dict(ended)
    return None


def isolation_failure(error: IsolationError, *, runtime_has_no_network: bool) -> str:
    if error.problem == "processes":
        found = f"no limit on its processes ({error.detail})"
        fix = "choose a sandbox.runtimeClass that enforces RLIMIT_NPROC, as runc and crun do"
    elif error.problem == "writable":
        found = f"that it can write {error.detail}, which is on the node's disk"
        fix = "keep /root closed to other users in the images of CTXBOX_IMAGES"
    elif runtime_has_no_network:
        found = f"the network interface {error.detail}"
        fix = "its RuntimeClass does make one, so set sandbox.runtimeClassHasNoNetwork to false"
    else:
        found = f"the network interface {error.detail}, which could not be deleted"
        fix = "for a tunnel's default device, set the sysctl net.core.fb_tunnels_only_for_init_net=1 on the node"
    return f"the sandbox ran nothing, since it found {found}; {fix}"


def _states(status: Manifest) -> list[Manifest]:
    containers = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    return [container.get("state", {}) for container in containers]


def _explain(state: Manifest) -> UnavailableError:
    reason = state.get("reason", "")
    cause = state.get("message") or f"exit code {state.get('exitCode')}"
    advice = f"; {_ADVICE[reason]}" if reason in _ADVICE else ""
    message = f"the sandbox's pod did not start ({reason}: {cause[:400]}){advice}"
    if reason.startswith("OutOf"):
        return FullError(message)
    return MountFailedError(message) if "mount" in cause else UnavailableError(message)
