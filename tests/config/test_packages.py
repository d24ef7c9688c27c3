import json
import re

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from ctxbox.base.errors import InvalidInputError
from ctxbox.config.packages import Packages, parse_packages
from ctxbox.config.project import parse_project_config


def listed(**lists):
    lines = [f"{key} = {json.dumps(value)}" for key, value in lists.items()]
    return parse_project_config("\n".join(["[packages]", *lines]).encode()).packages


def test_lists_are_equal_however_they_are_written():
    one = listed(apt=["make=4.4.1-2", "g++", "g++"], python=["SciPy", "httpx[http2] >= 0.27, <1"])
    assert one == Packages(("g++", "make=4.4.1-2"), ("httpx[http2]>=0.27,<1", "scipy"))
    assert one and not listed(apt=[]) and not parse_project_config(b"").packages


@pytest.mark.parametrize(
    ("key", "entry"),
    [
        *(("apt", entry) for entry in ("git-", "git=1-", "-o", "./a.deb", "a b", "jq\nmake", "lib*", "~i", "a;b", "")),
        *(("python", entry) for entry in ("-e .", "a @ https://example.com/a.whl", "../a", "a; os_name=='x'", "a\nb")),
        *(("python", entry) for entry in ("six --no-binary six", "git+https://example.com/a", "a b", "a" * 201)),
    ],
)
def test_anything_but_a_name_and_a_version_is_refused_by_name(key, entry):
    with pytest.raises(InvalidInputError, match=re.escape(f"{entry[:80]!r} in packages.{key}")):
        listed(**{key: ["make", entry]})


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ('packages = ["make"]', "must be a table"),
        ('[packages]\napt = "make"', "must be a list"),
        ('[packages]\nhide = ["a"]', "go above that heading"),
        ("[packages]\napt = " + json.dumps([f"p{n}" for n in range(101)]), "the limit is 100"),
    ],
)
def test_a_wrong_shape_is_explained(config, problem):
    with pytest.raises(InvalidInputError, match=problem):
        parse_project_config(config.encode())


@seed(1)
@given(st.sampled_from(["apt", "python"]), st.text("ab1 -./=<>,[]\n@;$:", max_size=8))
def test_what_is_accepted_is_one_word_that_is_no_option_and_no_path(key, written):
    try:
        (entry,) = getattr(parse_packages({key: [written]}), key)
    except InvalidInputError:
        return
    assert entry[0].isalnum() and not set(entry) & set(" \n/@;$")
