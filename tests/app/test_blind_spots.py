from ctxbox.app.call import Call
from ctxbox.app.runs.blind_spots import Running, blind_spots
from ctxbox.sandbox.runner import Outcome, Result
from ctxbox.workspace.mirror.placeholders import Act, PlaceholderAccess, Placeholders
from ctxbox.workspace.ref import Mirror


def told(script, result, placeholders, neighbours=()):
    call = Call(None, None, Mirror("/shop", "/nonexistent", placeholders=placeholders))
    return blind_spots(call, Running(script, list(neighbours)), result)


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
