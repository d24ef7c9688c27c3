from ctxbox.folding.replay.read_backs import Context, quotable, quoted

FILE = "12\tdef total(items, coupon):\n13\t    return apply_discount_rules(items)"


def test_a_quote_is_read_back_only_while_its_text_is_out_of_sight():
    context = Context()
    edit = quoted({"old_string": "def total(items, coupon):"})
    context.show(quotable(FILE))
    context.store(quotable(FILE), "the read")
    assert context.read_back(edit) is None
    context.hide(quotable(FILE))
    assert context.read_back(edit) == "the read"
    assert context.read_back(quoted({"command": "grep -r apply_discount_rules ."})) == "the read"


def test_new_text_and_a_command_that_is_run_again_are_no_quotes():
    context = Context()
    command = {"command": "go vet ./... 2>&1 | head -20"}
    context.store(quotable(FILE) | quoted(command), "earlier")
    assert context.read_back(quoted(command)) is None
    assert context.read_back(quoted({"content": "a line that nobody has written before"})) is None
