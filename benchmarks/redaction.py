"""Redaction and withholding, in both directions: secrets that are missed, and harmless text that is changed.

The public sessions had their secrets replaced before publication, so whatever is changed in them is listed for a reader
to judge.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.long_sessions import load_sessions
from benchmarks.secret_forms import load_forms
from ctxbox.base.text import clean
from ctxbox.client.screening.calls import WITHHELD, safe_call
from ctxbox.redaction import redact


def is_right(form, folder):
    """A form that begins with `$ ` is a command, whose output is secret or not."""
    if form.text.startswith("$ "):
        output = safe_call({"command": form.text[2:]}, "plain words", folder)[1]
        return (output == WITHHELD) == form.has_secret
    return form.secret not in redact(form.text) if form.has_secret else redact(form.text) == form.text


def measure_forms(part, folder):
    kinds = {
        (False, True): "Secrets redacted",
        (False, False): "Look-alikes kept",
        (True, True): "Commands that show a secret file, withheld",
        (True, False): "Commands that only mention one, kept",
    }
    for kind, title in kinds.items():
        forms = [form for form in load_forms(part) if (form.text.startswith("$ "), form.has_secret) == kind]
        wrong = [form.text for form in forms if not is_right(form, folder)]
        if forms:
            print(f"{title}: {len(forms) - len(wrong)} of {len(forms)}", *map(ascii, wrong), sep="\n    ")


def measure_sessions(calls, folder):
    changed = []
    for call in calls:
        sent = call["arguments"], clean(call["result"])
        arguments, result = safe_call(*sent, folder)
        if (arguments, result) != sent:
            lines = zip(sent[1].split("\n"), result.split("\n"), strict=False)
            changed.append(next((after for before, after in lines if before != after), str(arguments)))
    line_count = sum(call["result"].count("\n") + 1 for call in calls)
    print(f"Calls changed: {len(changed)} of {len(calls):,}, with {line_count:,} lines of output")
    for line in changed:
        at = max(line.find("[REDACTED]") - 80, 0)
        print(f"    {line[at : at + 160]!a}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds long-sessions/")
    parser.add_argument("--held-out", action="store_true", help="use the forms and sessions that no rule was made on")
    options = parser.parse_args()
    sessions = [session for session in load_sessions(options.data) if session.held_out == options.held_out]
    with tempfile.TemporaryDirectory() as folder:
        for name in (".env", "server.key"):
            Path(folder, name).touch()
        measure_forms("held_out" if options.held_out else "development", folder)
        measure_sessions([call for session in sessions for call in session.calls], folder)


if __name__ == "__main__":
    main()
