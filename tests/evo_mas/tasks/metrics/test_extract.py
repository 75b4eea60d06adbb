import subprocess
import sys

import pytest

from evo_mas.errors import InputError
from evo_mas.tasks.metrics.extract import extract_answer
from evo_mas.tasks.rows import Question
from genomes.interface import TaskInterface

QUESTION = Question(
    {"question": "Which?", "options": "A. mitochondria\nB. Rome\nC. 12\nD. vitamin A and C. Both"}
)
LABELS = ("card", "card_arrival", "positive", "negative", "None", "NA", "007", "7", "C", "C++", "yes", "no")


def read(extractor, reply, question=None, labels=()):
    return extract_answer(reply, TaskInterface(extractor=extractor, labels=labels), question)


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("b", "B"),
        ("(B)", "B"),
        ("B. Rome", "B"),
        ("Answer: B", "B"),
        ("answer: b", "B"),
        ("Answer: <B>", "B"),
        ("I think it's B.", "B"),
        ("**Answer:** B", "B"),
        ("**Final Answer**: **(B)** Rome", "B"),
        ("Final answer:\n\nB) Rome", "B"),
        ("### Answer\nB", "B"),
        ("So $\\boxed{\\text{B}}$", "B"),
        ("\\boxed{\\textbf{(B)}\\ 4}", "B"),
        ('```json\n{"answer": "B"}\n```', "B"),
        ("<answer>B</answer>", "B"),
        ("The answer is option B.", "B"),
        ("The correct option is (C), as the others are incorrect.", "C"),
        ("(A) fails and (B) is not it. Therefore, (E) is the correct answer.", "E"),
        ("The answer is not among the choices, but the closest is (I).", "I"),
        ("The answer is A. Wait, that is wrong. The answer is C.", "C"),
        ("Answer: B\nThis answer is consistent with the text.", "B"),
        ("Answer: B because (A) and (C) are wrong", "B"),
        ("Answer: A because it fits", "A"),
        ("Answer: I", "I"),
        ("B\n\nA cell needs energy.", "B"),
        ("Answer: Let's think step by step. The answer is (D).", "D"),
        ("Answer: Let's think", None),
        ("Answer: A good question", None),
        ("Answer: I cannot say", None),
        ("The answer is not B", None),
        ("The answer is A. No, the answer is none of these.", None),
        ("Answer: A or B", None),
        ("Answer: A/B", None),
        ("Answer: A, B, C, D", None),
        ("A B C D", None),
        ("(A) (B) (C) (D)", None),
        ("The answer is **(H) Rods and (G) Cones**.", None),
        ("A. one\nB. two\nC. three", None),
        ("A\nB\nC\nD", None),
        ("Option (B) is wrong.", None),
        ("<think>The answer is A</think>B", "B"),
        ("<think>The answer is A", None),
        ("<thought>The answer is A</thought>B", "B"),
        ("[THINK]The answer is A[/THINK]B", "B"),
        ("<thinking>The answer is A", None),
        ("Answer: B\n\nIf you meant France, the answer would be A.", "B"),
        ("The answer is B. But if x is 2, the answer is A.", "A"),
        ("**Answer** \u2013 Option\u00a0B", "B"),
        ("Answer: \u2705 \uff22", "B"),
        ("", None),
    ],
)
def test_choice(reply, letter):
    assert read("choice", reply) == letter


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("Answer: Rome", "B"),
        ("rome.", "B"),
        ("\\boxed{12}", "C"),
        ("Answer: A mitochondria", "A"),
        ("Answer: D. vitamin A and C. Both", "D"),
        ("Answer: E", None),
    ],
)
def test_choice_knows_the_options(reply, letter):
    assert read("choice", reply, QUESTION) == letter


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("card", "card"),
        ("card_arrival", "card_arrival"),
        (" Card Arrival.\n", "card_arrival"),
        ("card\\_arrival", "card_arrival"),
        ("This is about card_arrival, I think", "card_arrival"),
        ("It is card_payment", None),
        ("discard it", None),
        ("**Positive**", "positive"),
        ("\\boxed{positive}", "positive"),
        ('```json\n{"label": "negative", "why": "nothing positive"}\n```', "negative"),
        ("It opens in a positive way but sours.\nAnswer: negative", "negative"),
        ("It opens in a positive way but sours.\n\nnegative", "negative"),
        ("Answer: positive\nOn reflection, the answer is negative.", "negative"),
        ("Positive. The one negative remark is a joke.", "positive"),
        ("It is positive, not negative", "positive"),
        ("It is not positive", None),
        ("Yes, because there is no other way", "yes"),
        ("positive, negative, card", None),
        ("Answer: positive or negative", None),
        ("positive\nnegative\ncard", None),
        ("- positive: praise\n- negative: blame", None),
        ("None", "None"),
        ("NA", "NA"),
        ("007", "007"),
        ("It is 007.", "007"),
        ("It is 7.5", None),
        ("It is -7", None),
        ("It is written in C++.", "C++"),
        ("positive?</think>negative", "negative"),
        ("It is card\u202farrival.", "card_arrival"),
        ("It is card\u2011arrival.", "card_arrival"),
        ("It is **card** arrival.", "card_arrival"),
        ("It isn\u2019t positive.", None),
        ("**Stimmung:** Negative\n\nIt starts positive, then sours.", "negative"),
        ("### Sentiment\nnegative\n### Why\nIt only starts positive.", "negative"),
        ("- positive: praise\n- negative: blame\n\nnegative", "negative"),
        ('{"mood": "negative", "why": "it only starts positive"}', "negative"),
        ("It starts positive. <mood>negative</mood>", "negative"),
        ("It starts positive, but is **negative** overall.", "negative"),
        ("It is **positive** or **negative**.", None),
        ("It is **negative**.\nSecond choice: positive", None),
        ("Label: negative\nThe answer is based on the card.", "negative"),
        ("It mentions a card.\nAnswer: unknown", None),
        ("I have no idea.", None),
        ("Yes, no refund is due.", "yes"),
        ("The answer is no in this case.", "no"),
        ("", None),
    ],
)
def test_label(reply, label):
    assert read("label", reply, labels=LABELS) == label


def test_labels_that_are_awkward():
    assert read("label", "It is a B", labels=("A", "B")) == "B"
    assert read("label", "This is not spam.", labels=("spam", "not spam")) == "not spam"
    assert read("label", "这条评论是正面的", labels=("正面", "负面")) == "正面"
    assert read("label", "cafe\u0301", labels=("caf\u00e9", "bar")) == "caf\u00e9"
    assert read("label", "Answer: -1", labels=("-1", "1")) == "-1"
    assert read("label", "us", labels=("us", "US")) == "us"
    assert read("label", "It is no refund here", labels=("no", "no refund")) == "no refund"
    assert read("label", "负面。虽然有正面词汇", labels=("正面", "负面")) == "负面"


@pytest.mark.parametrize("ending", ["", ".0"])
@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("4", "4"),
        ("4.0", "4"),
        ("4/5", "4"),
        ("I give it 4 out of 5 stars.", "4"),
        ("**Rating: 4**\n\nThey used it for 2 weeks.", "4"),
        ("1. It is mixed.\n2. It ends well, so 4 stars.", "4"),
        ("1. It is mixed.\n9. Hard to say.", None),
        ("4.5", None),
    ],
)
def test_labels_that_are_numbers(reply, label, ending):
    labels = tuple(digit + ending for digit in "12345")
    assert read("label", reply, labels=labels) == (label and label + ending)


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("42", "42"),
        ("3 + 4 = 7\nAnswer: 7", "7"),
        ("Answer: $1,200.00", "1200"),
        ("It costs **$1,200.00** for 3 days.", "1200"),
        ("\\boxed{\\$1{,}200}", "1200"),
        ("Answer: 12,34,567", "1234567"),
        ("Answer: 50%", "50%"),
        ("\\boxed{50\\%}", "50%"),
        ("Answer: 1/2", "0.5"),
        ("Answer: 2/6", "1/3"),
        ("Answer: 1 1/2 cups", "1.5"),
        ("\\boxed{-\\frac{3}{4}}", "-0.75"),
        ("\\boxed{2\\frac{1}{2}}", "2.5"),
        ("Answer: \u22125", "-5"),
        ("Answer: -$5", "-5"),
        ("Answer: .5", "0.5"),
        ("Answer: 1.5e3", "1500"),
        ("Answer: 1.5 \\times 10^{3}", "1500"),
        ("Answer: 1.5 million", "1500000"),
        ("Answer: seven", "7"),
        ("Answer: twenty one", None),
        ("Answer: 12 apples in 3 boxes", "12"),
        ("Answer: 12 cm^2", "12"),
        ("Answer: 3 + 4 = 7", "7"),
        ("Answer: After 3 days he has 12 apples.", "12"),
        ("Answer: 18 (that is, 9 * 2 = 18.0 or so)", "18"),
        ("The answer is 5. No, the answer is 6. I checked it 2 times.", "6"),
        ("Answer: Let's add 2 things.\n3 + 4 = 7", "7"),
        ("Answer:\n1. Add them.\n2. That makes 7.", "7"),
        ("She has 10-3", "3"),
        ("The area is 12 m2.", "12"),
        ("#### 1. Add\n3 + 4\n#### 7", "7"),
        ('{"answer": 7, "steps": 2}', "7"),
        ("Answer:\n\\[\n42\n\\]", "42"),
        ("Answer: 3 or 4", None),
        ("It is 3 or 4", None),
        ("1, 2, 3", None),
        ("Answer: 2^10", None),
        ("\\boxed{2\\sqrt{3}}", None),
        ("Answer: <18>", "18"),
        ("Answer: 1/0", None),
        ("Answer: 1 200", "1200"),
        ("Answer: 1'200.50", "1200.5"),
        ("Answer: 1.5\u202fmillion", "1500000"),
        ("Answer: 50\u202f%", "50%"),
        ("Answer: \u20115", "-5"),
        ("Answer: negative 5", "-5"),
        ("Answer: US$18", "18"),
        ("Answer: 3 \u00d7 10\u207b\u00b2 m\u00b2", "0.03"),
        ("Answer: 2\u2153", "7/3"),
        ("Answer: 2\u2075", None),
        ("Answer: 2:30", None),
        ("Answer: 1.200.000", "1200000"),
        ("Answer: 1.20.00", None),
        ('{"final_answer": 42, "confidence": 0.9}', "42"),
        ("Answer: 18\n\nIf she had 2.5 more, the answer would be 22.", "18"),
        ("She has 3 bags.\n**Answer:** Cannot be determined", None),
        ("Answer: " + "9" * 5000, None),
        ("I cannot say", None),
        ("<think>It is 7", None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_number(reply, number):
    assert read("number", reply) == number


@pytest.mark.parametrize(
    ("extractor", "replies"),
    [
        (
            "exact",
            [
                "Paris",
                "Answer: <Paris>",
                "Answer: **paris**.",
                "Hmm.\nThe answer is “Paris”.",
                '{"answer": "Paris"}',
            ],
        ),
        ("math", ["\\boxed{\\dfrac{1}{2}}", "The answer is $0.5$.", "So we get \\(1/2\\)."]),
        ("math", ["\\boxed{\\left( 3, x + 1 \\right)}", "\\boxed{1} No: \\boxed{(3,x+1)}"]),
        ("json", ['{"a":1,"b":"}"}', 'A 5" {x} {\n```json\n{"b": "}", "a": 1}\n```\nor {}']),
        ("code", ["def f(): ...", "```python\ndef f(): ...\n```\nUse:\n```python\nf()\n```"]),
    ],
)
def test_equal_answers_vote_together(extractor, replies):
    answers = {read(extractor, reply) for reply in replies}
    assert len(answers) == 1
    assert None not in answers


def test_unknown_extractor_is_named():
    with pytest.raises(InputError, match=r"'os\.system'"):
        read("os.system", "x")


def test_extraction_imports_nothing_heavy():
    script = "import sys, evo_mas.tasks.metrics.extract, evo_mas.tasks.metrics.registry; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"sympy", "joblib", "numpy", "jsonschema"} & set(loaded.split())
