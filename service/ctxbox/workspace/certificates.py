"""Tells a bundle of public certificates, such as certifi's, from the private keys that also end in `.pem`."""

import functools
import os
import re

from ctxbox.git.files import read_small_file

_MAX_BYTES = 2**20


def holds_only_certificates(path: str) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return status.st_size < _MAX_BYTES and _judge(path, status.st_ino, status.st_size, status.st_ctime_ns)


@functools.lru_cache(maxsize=4096)
def _judge(path: str, *_version: int) -> bool:
    content = read_small_file(path)
    labels = set(re.findall(r"-----BEGIN ([^-\n]*)", content))
    return bool(labels) and labels <= {"CERTIFICATE", "TRUSTED CERTIFICATE"} and "PRIVATE KEY" not in content
