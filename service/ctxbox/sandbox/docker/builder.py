"""Builds images from their recipes, and stand-ins for the official images where those cannot be pulled."""

import re
import shutil
import subprocess
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.engine import Engine, RefusedError
from ctxbox.sandbox.docker.registries import load_logins, proxy_arguments
from ctxbox.sandbox.recipes import Recipe, recipe

OFFICIAL_BASE = "debian:trixie-slim"
OFFICIAL_POSTGRES = "postgres:17"
OFFICIAL_CADDY = "caddy:2"
STAND_IN_BASE = "ctxbox-standin-debian:trixie"

_PARALLEL_BUILDS = 4
_KEPT_LOG_CHARACTERS = 8000
_KEPT_LOG_LINES = 10
_PRIVATE_KEY = re.compile(rb"-+BEGIN [A-Z ]*PRIVATE KEY-+.*?-+END [A-Z ]*PRIVATE KEY-+", re.DOTALL)
_RED = "\x1b[91m"
_PLAIN = "\x1b[0m"


class _BuildLog:
    """The end of a build's output. It comes in pieces that may be cut anywhere, those of stderr in red."""

    def __init__(self) -> None:
        self._streams = {"stdout": "", "stderr": ""}

    def add(self, piece: str) -> None:
        name = "stderr" if piece.startswith(_RED) else "stdout"
        whole = self._streams[name] + piece.removeprefix(_RED).removesuffix(_PLAIN)
        self._streams[name] = whole[-_KEPT_LOG_CHARACTERS:]

    def last_lines(self) -> list[str]:
        tails = (stream.splitlines()[-_KEPT_LOG_LINES:] for stream in self._streams.values())
        return [line.strip() for tail in tails for line in tail if line.strip()]


class Builder:
    """Blocking. `report` receives one line of progress at a time, from any thread."""

    def __init__(self, engine: Engine, settings: Settings, report: Callable[[str], None]) -> None:
        self._engine = engine
        self._settings = settings
        self._report = report
        self._report_once = cache(report)
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._turns = threading.Semaphore(_PARALLEL_BUILDS)
        self._rebuilt: set[str] = set()
        self._failures: dict[str, UnavailableError] = {}
        self._base = settings.base_image

    def build(self, names: Iterable[str], *, force: bool = False) -> None:
        """Build those that are missing. With `force`, build all anew, which picks up Debian's security updates."""
        self.build_recipes([recipe(name) for name in names], force=force)

    def build_recipes(self, wanted: Iterable[Recipe], *, force: bool = False) -> None:
        missing = [item for item in wanted if force or not self.exists(item.tag)]
        shared = {needed.name: needed for item in missing for needed in item.needs.values()}
        items = [*shared.values(), *missing]
        # A thread for each, so that those which wait for a parent take no turn from the rest.
        with ThreadPoolExecutor(len(items) or 1) as threads:
            list(threads.map(lambda item: self._ensure(item, force), items))

    def base_image(self) -> str:
        with self._locks[OFFICIAL_BASE]:
            self._base = self._base or self._official_or(OFFICIAL_BASE, STAND_IN_BASE, self._bootstrap_base)
            return self._base

    def postgres_image(self) -> str:
        return self._settings.postgres_image or self._official_or_recipe(OFFICIAL_POSTGRES, recipe("postgres"))

    def caddy_image(self) -> str:
        return self._settings.caddy_image or self._official_or_recipe(OFFICIAL_CADDY, recipe("caddy"))

    def exists(self, image: str) -> bool:
        with suppress(RefusedError), self._engine.translating():
            return bool(self._engine.api.inspect_image(image))
        return False

    def _official_or_recipe(self, official: str, stand_in: Recipe) -> str:
        return self._official_or(official, stand_in.tag, lambda _: self._ensure(stand_in, False))

    def _official_or(self, official: str, stand_in: str, make_stand_in: Callable[[str], None]) -> str:
        """`make_stand_in` is told why the official image cannot be had."""
        for image in (official, stand_in):
            if self.exists(image):
                return image
        try:
            self._pull(official)
        except UnavailableError as error:
            refusal = f"{official} cannot be pulled ({error})"
            self._report(f"{refusal}; making a stand-in from Debian's packages")
            make_stand_in(refusal)
            return stand_in
        return official

    def _pull(self, image: str) -> None:
        self._report(f"Pulling {image}")
        with self._engine.translating():
            load_logins(self._engine.api, self._report_once)
            for message in self._engine.api.pull(image, stream=True, decode=True):
                if problem := _error_in(message):
                    raise UnavailableError(problem)

    def _bootstrap_base(self, refusal: str) -> None:
        if not shutil.which("mmdebstrap"):
            raise UnavailableError(
                f"{refusal}. Mend that on Docker's host, with `docker login` or the engine's proxy settings, and run "
                f"`docker pull {OFFICIAL_BASE}`; or set CTXBOX_BASE_IMAGE to a Debian 13 image that you have. "
                "With no registry in reach, scripts/up makes a stand-in with mmdebstrap"
            )
        with tempfile.TemporaryFile() as archive:
            made = subprocess.run(["mmdebstrap", "--variant=minbase", "trixie"], stdout=archive, stderr=subprocess.PIPE)
            if made.returncode:
                raise UnavailableError(f"mmdebstrap failed:\n{made.stderr.decode(errors='replace')[-2000:]}")
            archive.seek(0)
            repository, tag = STAND_IN_BASE.split(":")
            with self._engine.translating():
                self._engine.api.import_image_from_data(archive, repository=repository, tag=tag)

    def _ensure(self, item: Recipe, force: bool) -> None:
        with self._locks[item.name]:
            if item.name in self._rebuilt or (not force and self.exists(item.tag)):
                return
            if item.name in self._failures:  # or each of its children would try it again
                raise self._failures[item.name]
            for needed in item.needs.values():
                self._ensure(needed, force)
            try:
                with self._turns:
                    self._run(item, force)
            except UnavailableError as error:
                self._failures[item.name] = error
                raise
            self._rebuilt.add(item.name)

    def _run(self, item: Recipe, force: bool) -> None:
        arguments = {name: needed.tag for name, needed in item.needs.items()} or {"BASE_IMAGE": self.base_image()}
        log = _BuildLog()
        self._report(f"Building {item.tag}")
        with self._engine.translating():
            load_logins(self._engine.api, self._report_once)
            for message in self._engine.api.build(
                fileobj=item.context(self._authority()),
                custom_context=True,
                tag=item.tag,
                buildargs=arguments | proxy_arguments(),
                network_mode=self._settings.build_network,
                nocache=force,
                forcerm=True,
                rm=True,
                decode=True,
            ):
                if problem := _error_in(message):
                    raise UnavailableError(f"building {item.tag} failed:\n" + "\n".join([*log.last_lines(), problem]))
                log.add(message.get("stream", ""))
                line = message.get("stream", "").strip()
                if line.startswith("Step") and " RUN " in line:
                    self._report(f"  {item.name}: {line.partition(' RUN ')[2][:90]}")
            self._engine.api.tag(item.tag, item.repository, "latest")
        self._report(f"Built {item.tag}")

    def _authority(self) -> dict[str, bytes]:
        """A company's CA, for downloads through its proxy. An image may be pushed, so it gets no key."""
        path = self._settings.build_ca_file
        try:
            return {"build-ca.crt": _PRIVATE_KEY.sub(b"", path.read_bytes())} if path else {}
        except OSError as error:
            raise InvalidInputError(f"cannot read {path} (CTXBOX_BUILD_CA_FILE): {error.strerror}") from error


def _error_in(message: Mapping[str, Any]) -> str:
    """Engines give it under `errorDetail`, or under the deprecated `error`."""
    if "errorDetail" not in message and "error" not in message:
        return ""
    return str(message.get("errorDetail", {}).get("message") or message.get("error") or "no reason was given")
