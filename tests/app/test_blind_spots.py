from ctxbox.app.caller import Caller
from ctxbox.app.runs.blind_spots import Running, blind_spots
from ctxbox.sandbox.runner import Outcome, Result
from ctxbox.workspace.mirror.placeholders import Act, PlaceholderAccess, Placeholders
from ctxbox.workspace.ref import Mirror


def told(script, result, placeholders, neighbours=()):
    caller = Caller(None, "/shop", mirror=Mirror("/shop", "/nonexistent", placeholders=placeholders))
    return blind_spots(caller, Running(script, list(neighbours)), result)


def test_a_mirror_without_stand_ins_is_blamed_for_a_missing_file_and_not_for_a_missing_module():
    assert "`include`" in told("", Result(Outcome.EXITED, stderr=b"cat: a.log: No such file or directory"), None)
    assert not told("", Result(Outcome.EXITED, stderr=b"ModuleNotFoundError: No module named 'pandas'"), None)


def test_an_opening_is_put_down_to_a_neighbour_only_on_evidence():
    result = Result(Outcome.SUCCEEDED, accesses=(PlaceholderAccess(Act.OPENED, "a.log"),))
    placeholders = Placeholders(["a.log"])
    assert not told("echo 1", result, placeholders, ["grep -rn x ."])
    assert "a.log" in told("cat $name", result, placeholders, ["echo 1"])
    assert "a.log" in told("cat a.log", result, placeholders, ["grep -rn x ."])


def test_a_run_that_could_not_be_watched_is_told_so():
    assert "`include`" in told(
        "ls", Result(Outcome.SUCCEEDED, accesses=(PlaceholderAccess(Act.UNSEEN, ""),)), Placeholders()
    )
    assert not told("ls", Result(Outcome.SUCCEEDED), Placeholders())
