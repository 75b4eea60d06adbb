import pytest

from genomes.genome import Agent, Genome, Lesson
from operators.admissibility import Rules
from operators.copying import RowIndex
from operators.lessons import Evidence, identity, sentences, with_lessons
from operators.optimizers.lesson_writer import MOST_FROM_A_REPLY, read_lessons

CURRENT = "Route the ticket.\n- Refunds go to billing."
NEW = "Lost parcels go to delivery."


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Refunds go to billing.", "Refunds never go to billing."),
        ("Prefer billing to delivery.", "Prefer delivery to billing."),
        ("Flag totals > 100.", "Flag totals < 100."),
        ("Round to 1.5 units.", "Round to 15 units."),
        ("退款问题转给财务。", "退款问题不转给财务。"),
    ],
)
def test_a_rule_and_its_opposite_are_two_lessons(first, second):
    assert identity(first) != identity(second)


def test_case_spacing_and_a_final_stop_make_no_new_lesson():
    assert identity("Refunds go to billing.") == identity(" refunds  GO to billing")
    assert identity("退款问题转给财务。") == identity("退款问题 转给财务")


def test_unspaced_chinese_splits_into_sentences_and_a_list_item_stays_whole():
    assert sentences("退款问题转给财务。丢件转给物流。") == ["退款问题转给财务。", "丢件转给物流。"]
    assert sentences("Rules:\n1. Read it all. Then decide.") == ["Read it all. Then decide."]


@pytest.mark.parametrize(
    ("reply", "lessons"),
    [
        (f"Here you are: <add>{NEW}</add>", [NEW]),
        (f"<add>{NEW}", [NEW]),
        (NEW, [NEW]),
        (f"<prompt>{CURRENT}\n- {NEW}</prompt>", [NEW]),
        (f"<add>{NEW} So do late ones.</add>", [f"{NEW} So do late ones."]),
        (f"<add>- {NEW}\n- {NEW}</add>", [NEW]),
        ("<add>丢件转给物流。</add>", ["丢件转给物流。"]),
        ("<add>refunds go to BILLING</add>", []),
        ("Let me think.\nThere are several cases here.", []),
        ("<add>...</add>", []),
        ("<add>" + " ".join(f"word{n}" for n in range(500)) + "</add>", []),
        ("", []),
        (None, []),
    ],
)
def test_the_reader_takes_only_what_a_reply_adds(reply, lessons):
    assert read_lessons(CURRENT, reply) == lessons


def test_a_flood_of_rules_is_cut_short():
    reply = "".join(f"<add>Code {n} goes to desk {n}.</add>" for n in range(30))
    assert len(read_lessons(CURRENT, reply)) == MOST_FROM_A_REPLY


def evidence(changes):
    """Each row's score without the lesson and with it, seen twice."""
    without, with_it = ({str(n): (pair[side],) * 2 for n, pair in enumerate(changes)} for side in (0, 1))
    return Evidence(Lesson(NEW), with_it=with_it, without=without, scope=dict.fromkeys(without, 0.5))


def test_evidence_tells_help_from_harm_and_from_no_effect():
    helpful, harmful, idle = (
        evidence([(0, 1)] * 3),
        evidence([(0, 1), (1, 0), (1, 0)]),
        evidence([(0, 0)] * 3),
    )
    assert [one.helps(0.6) for one in (helpful, harmful, idle)] == [True, False, False]
    assert (harmful.fixed, harmful.broken) == (["0"], ["1", "2"]) and harmful.gain < 0


def test_one_mended_row_is_no_sign_that_a_lesson_carries_over():
    assert evidence([(0, 1)]).finding == 0 < evidence([(0, 1)] * 2).finding
    assert evidence([(0, 1), (0, 0), (0, 0)]).finding < 0


@pytest.mark.parametrize(
    ("text", "copies"),
    [
        ("Order A1043 goes to billing.", True),
        ("a1043: BILLING", True),
        ("Order numbers look like A1043.", False),
        ("Error E500 goes to support.", False),
        ("A wrong charge goes to billing.", False),
    ],
)
def test_listing_a_rows_key_with_its_answer_is_copying(text, copies):
    rows = [("Order A1043 was charged twice", "billing"), ("E500 at login", "support"), ("E500!", "support")]
    rules = Rules(rows=RowIndex((question for question, _ in rows), rows))
    parent = Genome.build([Agent("Solver", "Route.")])
    for child in (with_lessons(parent, [Lesson(text)], [0]), Genome.build([Agent("Solver", text)])):
        assert ("copies a training row" in (rules.violation(parent, child) or "")) == copies
