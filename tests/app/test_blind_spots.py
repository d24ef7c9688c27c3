from ctxbox.app.call import Call
from ctxbox.app.runs.blind_spots import blind_spots
from ctxbox.sandbox.runner import Outcome, Result
from ctxbox.workspace.mirror.placeholders import Act, PlaceholderAccess, Placeholders
from ctxbox.workspace.ref import Mirror


def told(script, result, placeholders):
    call = Call(None, None, Mirror("/shop", "/nonexistent", placeholders=placeholders))
    return " ".join(note.text for note in blind_spots(call, script, result))


def test_a_run_that_could_not_be_watched_is_told_so():
    assert "`include`" in told(
        "ls", Result(Outcome.SUCCEEDED, accesses=(PlaceholderAccess(Act.UNSEEN, ""),)), Placeholders()
    )
    assert not told("ls", Result(Outcome.SUCCEEDED), Placeholders())
