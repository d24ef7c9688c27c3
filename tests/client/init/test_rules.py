import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.agents.contract import RulesFile
from ctxbox.base.errors import InvalidInputError
from ctxbox.client.init.files import apply, plan
from ctxbox.client.init.rules import with_rules, without_rules
from ctxbox.routing.instructions import INSTRUCTIONS

RULES = RulesFile("rules/agent.md", "---\nalways: true\n---\n")


@given(st.lists(st.sampled_from(["a", "# 中", " ", "\n", "\r\n", "\r"])).map("".join))
def test_the_block_is_added_once_and_taken_out_without_a_trace(text):
    wired = with_rules(RULES, text)
    assert wired.startswith(text) and wired.replace("\r", "").count(INSTRUCTIONS) == 1
    assert with_rules(RULES, wired) == wired
    assert without_rules(RULES, wired) == text


def test_an_outdated_block_is_renewed_where_it_stands():
    wired = with_rules(RULES, "Above.\n") + "Below.\n"
    assert with_rules(RULES, wired.replace(INSTRUCTIONS, "old")) == wired
    assert without_rules(RULES, wired) == "Above.\n\nBelow.\n"


def test_a_new_file_gets_its_preamble_and_is_deleted_again(tmp_path, monkeypatch):
    monkeypatch.setenv("CTXBOX_HOME", str(tmp_path / "home"))
    apply(plan(tmp_path, RULES, remove=False))
    assert (tmp_path / RULES.path).read_text().startswith(RULES.preamble)
    apply(plan(tmp_path, RULES, remove=True))
    assert not (tmp_path / "rules").exists()


def test_a_block_that_lost_its_end_is_refused(tmp_path):
    (tmp_path / "RULES.md").write_text(with_rules(RULES, "Mine.\n").replace("<!-- /ctxbox -->", "Mine too."))
    with pytest.raises(InvalidInputError, match="/ctxbox"):
        plan(tmp_path, RulesFile("RULES.md"), remove=True)
