"""The user's sentences in a snapshot that has no room for all of them."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.sessions import observations as seen
from ctxbox.sessions.compactor import compact
from ctxbox.sessions.events import Category, Event
from ctxbox.sessions.recap import recap
from tests.support.conversation import events_of, ordinary_work, ran, sections_of, snapshot_text

# Model-written prompts that look like rules, or like their withdrawal, and are not; and the reverse.
PROBES = [json.loads(line) for line in Path(__file__).with_name("statements.jsonl").read_text("utf-8").splitlines()]
LONG_WORK = ordinary_work(80)


def assert_in_order(text, *parts):
    assert re.search(".*".join(map(re.escape, parts)), text, re.DOTALL), text


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe["prompts"][0])
def test_the_prompts_are_quoted_whole_and_in_order_and_none_is_called_a_rule(probe):
    work = ordinary_work(20, chinese=not probe["prompts"][0].isascii())
    sections = sections_of("Build a shop", *probe["prompts"], *work)
    for text in probe["standing"]:
        assert text in sections["then"]
    for text in probe["not_standing"]:
        assert text not in str({tag: shown for tag, shown in sections.items() if tag != "then"})
        if text in sections["then"]:
            (whole,) = [prompt for prompt in probe["prompts"] if text in prompt]
            assert whole in sections["then"]
    if probe["kind"] == "true_withdrawal":
        assert_in_order(sections["then"], *probe["prompts"])


@pytest.mark.parametrize(
    "rule",
    [
        "Never force-push.",
        "When you touch the billing code, always ask me before changing how amounts are rounded.",
        "改计费代码的时候，调整金额的舍入方式之前一定要先问我。",
        "@src/legacy.py must stay as it is.",
        "Warning: never run the migrations against staging.",
    ],
)
def test_an_early_rule_outlasts_a_long_session(rule):
    assert rule in sections_of("Build a shop", rule, *LONG_WORK)["then"]


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("Never commit secrets.", "Looks good, you can commit now."),
        ("Use MySQL.", "Having read the hosting contract again, MySQL is out and the orders go to PostgreSQL."),
        ("Keep files under 100 lines.", "Files of up to 300 lines turn out to be easier for the team to review."),
        ("We're blocked on the Stripe key.", "The finance team sent over the Stripe key a few minutes ago, finally."),
        ("不要改公共接口", "和产品那边重新对了一下需求，公共接口这次得跟着一起调整才行"),
    ],
)
def test_a_statement_comes_with_the_later_words_on_its_subject(first, then):
    assert_in_order(snapshot_text("Build a shop", first, *LONG_WORK[:120], then, *LONG_WORK[120:]), first, then)


def test_a_choice_made_again_stands_last():
    text = snapshot_text("Build a shop", "Use npm.", "Use pnpm.", "Use npm.", *LONG_WORK)
    assert text.rindex("Use npm.") > text.index("Use pnpm.")


def test_a_list_item_is_never_quoted_without_the_line_that_it_stands_under():
    filler = "The shop sells books, maps and prints to a few hundred regular customers in three countries. " * 4
    prompt = f"{filler}\n\nNever do any of these:\n- drop the orders table\n- mail customers\n\n{filler}"
    text = snapshot_text("Build a shop", prompt, *LONG_WORK)
    assert_in_order(text, "… Never do any of these:", "- drop the orders table", "- mail customers …")


def test_a_wrapped_sentence_is_quoted_whole():
    prompt = "The importer is slow. " * 9 + "\nWhatever the reviewers say about the size of the table, do not\ndrop it."
    assert "the table, do not drop it." in snapshot_text("Build a shop", prompt, *LONG_WORK)


def test_pastes_and_bare_thanks_are_left_out():
    log = "12:00:01 worker ready\nshutting down\n12:00:02 worker gone\n" * 9
    text = snapshot_text("Build a shop", f"The worker keeps restarting\n{log}", "thanks!", "谢谢", "Add a cart")
    assert "The worker keeps restarting" in text
    assert not any(noise in text for noise in ("worker ready", "shutting down", "thanks", "谢谢"))


def test_answers_to_a_question_tool_and_reasons_for_declining_are_the_users_words():
    answer = seen.ToolFinished(seen.AskUser((("Which port?", "8080"),)))
    declined = ran("npm ci", "The user doesn't want to proceed. So the user said: we use pnpm", True)
    text = snapshot_text("Build a shop", answer, declined, *LONG_WORK)
    assert_in_order(text, "8080 (asked: Which port?)", "declined npm ci: we use pnpm")


def test_a_rule_outlasts_thousands_of_decisions():
    decisions = [f"Use library{number} for part{number}" for number in range(3000)]
    assert "Never force-push." in snapshot_text("Build a shop", "Never force-push.", *decisions)


def test_a_stored_session_keeps_the_rule_that_its_events_call_lifted():
    stored = [
        Event(Category.PROMPT, "Build a shop"),
        Event(Category.PROMPT, "Fix the cart, and never commit secrets."),
        Event(Category.CONSTRAINT, "never commit secrets.", "commit secret||"),
        Event(Category.PROMPT, "Looks good, you can commit now.", state="agreeing"),
        Event(Category.CONSTRAINT, "you can commit now.", "commit||", "lifted"),
        Event(Category.BLOCKER, "staging is down", "down stage||", "noted"),
        Event(Category.PROMPT, "Actually, switch to pnpm."),
        Event(Category.DECISION, "switch to pnpm.", "pnpm||", "switch"),
        Event(Category.BLOCKER, "Resolved: staging is back", "stage||", "lifted"),
    ]
    sections = sections_of(*stored, *LONG_WORK)
    assert_in_order(sections["then"], "and never commit secrets.", "you can commit now.", "switch to pnpm.")
    assert sections["notes"] == "agent's blocker: staging is down\nagent's blocker: Resolved: staging is back"


PARTS = st.sampled_from(
    ["use ", "never ", "cart ", ", ", "不要", "缓存", "。", "`", "\n", "```\n", ". ", ":\n- ", "<&"]
)


@given(st.lists(st.lists(PARTS, min_size=1, max_size=90).map("".join).filter(str.strip), min_size=1, max_size=12))
def test_whatever_is_quoted_is_what_the_user_typed(prompts):
    typed = "".join("".join(prompts).replace("`", "").split())
    sections = sections_of("Build a shop", *prompts)
    for fragment in re.split("[…\n]", sections.get("then", "")):
        assert "".join(fragment.replace("`", "").split()) in typed


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (
            "Nimm Testcontainers für die Datenbanktests.",
            "Docker gibt es auf dem Buildserver gar nicht, also vergiss das von vorhin und mach es mit H2 im Speicher.",
        ),
        ("キャッシュはRedisを使ってください。", "さっきの話はなしで、アプリの中のメモリストアでお願いします。"),
        ("Use tabs.", "On second thought, two spaces would be a lot kinder to the people who read this on a phone."),
    ],
)
def test_a_retraction_is_quoted_though_it_shares_no_word_with_what_it_takes_back(first, then):
    assert_in_order(snapshot_text("Build a shop", first, *LONG_WORK[:120], then, *LONG_WORK[120:]), first, then)


def test_an_order_is_never_quoted_without_the_retraction_that_follows_it():
    retraction = "no wait scratch that " + "i was thinking of the other project where it is all private " * 9
    for rules in (0, 20, 60):
        others = [f"Never touch part {number} of the old importer." for number in range(rules)]
        text = snapshot_text("Build a shop", *others, "Always push to main.", retraction, *LONG_WORK)
        assert ("Always push to main." in text) == ("scratch that" in text)


def test_the_snapshot_says_that_later_words_may_be_missing():
    assert "later ones prevail, but may be missing" in compact(events_of("Build a shop")).splitlines()[0]


@pytest.mark.parametrize(
    "passage",
    [
        "You can force-push. But that goes for my own branch alone, and for days when nobody else has pushed to it.",
        "- Always drop Lombok.\n- Exception: the module for the old SOAP clients, which the vendor generates for us.",
        "Keine neuen Pflichtfelder, z.B. bei den Rechnungen, die von den alten Kassen in den Filialen kommen.",
        "一律直接提交。但是涉及支付和退款的那几个模块得等财务那边的同事看过了再说。",
    ],
)
def test_a_sentence_is_quoted_with_what_qualifies_it(passage):
    filler = "The shop sells books, maps and prints to a few hundred regular customers in three countries. " * 2
    text = snapshot_text("Build a shop", f"{filler}\n\n{passage}\n\n{filler}", *LONG_WORK)
    assert passage in text.replace("\n ", "\n")


@pytest.mark.parametrize("answer", ["not yet", "noch nicht", "まだです"])
def test_a_short_answer_is_never_quoted_without_its_question(answer):
    steps = "Build a shop", "Use SQLite.", seen.Replied("Done. Shall I publish it?"), answer
    assert f"Shall I publish it?\nuser: {answer}" in sections_of(*steps, "Add a cart")["then"]
    for text in (snapshot_text(*steps, *LONG_WORK), recap(events_of(*steps, *ordinary_work(300)))):
        assert (answer in text) == (f"publish it?\nuser: {answer}" in text)


def test_the_short_items_of_a_list_of_bans_outlast_errands():
    goal = "Move the Terraform for the network and the clusters into modules, one for each of the teams.\n"
    prompt = f"{goal}\n## Don't\n- run apply\n- touch prod\n- delete state\n\n## Background\n{goal * 9}"
    text = snapshot_text("Build a shop", prompt, *LONG_WORK)
    assert_in_order(text, "## Don't", "- run apply", "- touch prod", "- delete state")


@pytest.mark.parametrize(
    "frame", ["\tat com.shop.Cart.total(Cart.java:42)", "main.total(0x0)\n\t/app/cart.go:42 +0x1a"]
)
def test_the_remarks_below_a_stack_trace_are_quoted_and_its_frames_are_not(frame):
    prompt = f"{frame}\n" * 9 + "never swallow these exceptions\nand see where this one comes from"
    text = snapshot_text("Build a shop", prompt, *ordinary_work(5))
    assert "never swallow these exceptions" in text
    assert ":42" not in text


def test_the_end_of_a_cut_sentence_keeps_the_negation_before_it():
    ban = "dont " + "go and drop the users table or the orders table or the invoices table " * 2 + "on staging"
    rules = [f"Never touch part {number} of the old importer." for number in range(60)]
    first = sections_of("the shop is slow and " * 150 + ban, *rules, *LONG_WORK)["first"]
    assert first.endswith(f"… {ban}")


@pytest.mark.parametrize("language", ["en", "tr", "ru", "es"])
def test_an_unusual_sentence_outranks_near_repeats_in_any_language(language):
    case = json.loads(Path(__file__).with_name("rule_in_four_languages.json").read_text("utf-8"))[language]
    errands = [case["then_45_like"].format(page, case["words"][page % 7]) for page in range(49)]
    shown = sections_of(case["first"], *errands[:4], case["rule_after_4_prompts"], *errands[4:])["then"]
    assert case["rule_after_4_prompts"] in shown
    assert 0 < sum(errand in shown for errand in errands) < 48


@pytest.mark.parametrize("thanks", ["Thanks, that looks good to me.", "Thank you very much!"])
def test_bare_thanks_are_not_quoted_and_thanks_with_a_remark_are(thanks):
    remark = "Thanks, the warehouse closes at noon on Fridays."
    shown = sections_of("Build a shop", thanks, remark, *LONG_WORK)["then"]
    assert remark in shown and thanks not in shown
