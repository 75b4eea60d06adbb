"""Replies in other languages and notations, and replies that name an answer without giving it."""
# ruff: noqa: RUF001

import pytest

from evo_mas import score
from evo_mas.tasks.metrics.languages import LANGUAGES
from evo_mas.tasks.metrics.units import other_unit

QUESTION = "Which is a metal?\nA. neon\nB. iron\nC. wax\nD. salt water"
SIGNS = ["(", "] >", "} ] >", ">"]


@pytest.mark.parametrize(
    ("reply", "right", "wrong"),
    [
        ("Antwort: 82.000", "82000", "82"),
        ("Die Antwort lautet 1.250 Euro.", "1250", "1.25"),
        ("Das sind insgesamt 2.125 Teile.\nAnswer: 2.125", "2125", "2"),
        ("Antwort: 2,125", "2.125", "2"),
        ("Antwort: 70,000", "70000", "70"),
        ("Answer: 2.125", "2.125", "2125"),
        ("It is the total.\nAnswer: 82.000", "82", "82000"),
        ("Answer: 82.000", "82000", "820"),
        ("Answer: 3.400.000", "3400000", "3.4"),
        ("Answer: 9.876,25 €", "9876.25", "9.876"),
        ("Answer: 0,125", "0.125", "125"),
        ("Réponse : 1 234,5", "1234.5", "1234"),
        ("La respuesta es 7,50 euros.", "7.5", "750"),
        ("Ответ: 2,5 млн", "2500000", "2.5"),
        ("Antwort: 3 Mio. Euro", "3000000", "3"),
        ("答案是3.5万元。", "35000", "3.5"),
        ("答え：1億2000万円", "120000000", "20000000"),
        ("答案：1万2千", "12000", "2000"),
        ("答案：4万5000", "45000", "5000"),
        ("정답: 5천만 원", "50000000", "5"),
        ("答案：6千克", "6", "6000"),
        ("答案：共54个（6盒，每盒9个）", "54", "9"),
        ("结果为-5。", "-5", "5"),
        ("उत्तर: २ लाख", "200000", "2"),
        ("الإجابة: ١٢٫٥", "12.5", "12"),
        ("Answer: 2 million 500 thousand", "2500000", "2000000"),
        ("Answer: 12k", "12000", "12"),
        ("Answer: 2.5K", "2500", "2.5"),
        ("It raised **$3.4B** in 2 rounds.", "3400000000", "3.4"),
        ("Answer: £7m", "7000000", "7"),
        ("Answer: 2bn", "2000000000", "2"),
        ("Answer: 7m", "7", "7000000"),
        ("Answer: 7km", "7", "7000"),
        ("Answer: 300 K", "300", "300000"),
        ("Answer: 4 metres", "4 m", "4 cm"),
        ("Answer: 4", "4 m", "5 m"),
        ("Answer: It is minus 5 degrees", "-5", "5"),
        ("Answer: 3 half-days", "3", "1.5"),
        ("答案是负5", "-5", "5"),
        ("答案：百分之20", "20", "100"),
        ("Ответ: минус 5", "-5", "5"),
        ("Răspuns: 1.250 de lei", "1250", "1"),
        ("Answer: 12\nNo, wait. It is 14.", "14", "12"),
    ],
)
def test_numbers(reply, right, wrong):
    assert (score("number", reply, right), score("number", reply, wrong)) == (1, 0)


def test_the_question_settles_a_bare_number():
    assert score("number", "Answer: 1.250", "1250", question="Wie viele Teile sind es?") == 1
    assert score("number", "Answer: 1.250", "1250", question="How long is the rod?") == 0


@pytest.mark.parametrize(
    "reply",
    [
        "答案是B",
        "答案为：选项B。",
        "【答案】B",
        "A错误，C也不对，所以选B。",
        "答えは（B）です。",
        "Bです。",
        "B是正确答案。",
        "정답은 B입니다.",
        "Die Antwort auf die Frage ist Option B.",
        "La bonne réponse est la B.",
        "La respuesta correcta es la opción B.",
        "A resposta correta é a letra B.",
        "La risposta corretta è B.",
        "Правильный ответ — B.",
        "Doğru cevap B.",
        "सही उत्तर B है।",
        "Looking at (A), it is a gas.\nThat leaves (B)",
        "Looking at the options, the metal is (B).",
    ],
)
def test_a_choice_is_read(reply):
    assert score("choice", reply, "B", question=QUESTION) == 1


@pytest.mark.parametrize(
    "reply",
    [
        "答案：B或C",
        "答案：B、C",
        "Antwort: B oder C",
        "Die Antwort ist nicht B.",
        "B不对。",
        "B is wrong.",
        "Take (A) first, a gas.\nNext there is (B), which conducts heat and so one may well suspect",
        "Looking at (A), it is a gas.\nLooking at (B), it could be a metal.",
        "I cannot answer whether it is (B).",
        "Anything but B.",
        "Answer: All except (B)",
        "Answer: B\nActually no, that is wrong.",
    ],
)
def test_no_choice_is_read(graded, reply):
    assert graded("choice", reply, "B", question=QUESTION).answer is None


@pytest.mark.parametrize(
    ("metric", "reply", "gold"),
    [
        ("exact", "Die Antwort lautet: Brücke.", "Brücke"),
        ("exact", "Réponse : Lyon", "Lyon"),
        ("exact", "La respuesta es no.", "no"),
        ("exact", "答案是非洲。", "非洲"),
        ("exact", "答えは京都です。", "京都"),
        ("exact", "Ответ: Казань", "Казань"),
        ("exact", "Answer: मुंबई।", "मुंबई"),
        ("f1", "Answer: لاہور۔", "لاہور"),
        ("f1", "Answer: ¡Lima!", "Lima"),
    ],
)
def test_texts(metric, reply, gold):
    assert score(metric, reply, gold) == 1


@pytest.mark.parametrize(
    ("reply", "label", "given"),
    [
        ("This is anything but urgent.", "urgent", False),
        ("Answer: I don't think it is urgent", "urgent", False),
        ("Send it, and I will say whether it is urgent.", "urgent", False),
        ("Answer: urgent\n\nWait, that's wrong.", "urgent", False),
        ("analysisThe user wants a label. Probably urgent.", "urgent", False),
        ('{"spam": false}', "spam", False),
        ("Spam: no", "spam", False),
        ("Spam: no real sender writes so.", "spam", True),
        ("Nu este pozitiv.", "pozitiv", False),
        ("İADE", "iade", True),
        ("Es ist nicht sehr gut.", "gut", False),
        ("Das ist kein Spam.", "spam", False),
        ("Ce n'est pas du tout urgent.", "urgent", False),
        ("No es urgente.", "urgente", False),
        ("Это не спам.", "спам", False),
        ("Bu olumlu değil.", "olumlu", False),
        ("这不是正面的。", "正面", False),
        ("不太高兴", "高兴", False),
        ("非常高兴", "高兴", True),
        ("緊急ではありません。", "緊急", False),
        ("緊急です。", "緊急", True),
        ("불만족", "만족", False),
        ("만족하지 않습니다.", "만족", False),
        ("만족입니다.", "만족", True),
        ("असंतुष्ट", "संतुष्ट", False),
        ("It doesn't seem urgent.", "urgent", False),
        ("Sorry, I am unable to assist with refund requests.", "refund", False),
        ("I can't answer that. Please ask the refund desk.", "refund", False),
        ("Lo siento, no puedo ayudar con un reembolso.", "reembolso", False),
        ("I'm sorry to hear it. This is a refund request.", "refund", True),
        ('They write "I can\'t get my money", so it is a refund.', "refund", True),
        ("refund\n\nI cannot be certain, though.", "refund", True),
        ("I don't think this is a refund.", "refund", False),
        ("Refund is not the right label.", "refund", False),
        ("It is not praise but a refund.", "refund", True),
        ("Is it a refund?", "refund", False),
        ("It reads like a refund and the", "refund", False),
        ("Perhaps a refund. Let me look at what the customer wrote once more before", "refund", False),
        ("It may be a refund. " + "Let me think again. " * 5, "refund", False),
        ("A refund comes up.\nSo the answer is complaint.", "refund", False),
        ("They want money back.\nSo it is a refund request", "refund", True),
        ("Queue: refund\nReason: they want all of their money back at once", "refund", True),
        ("<|channel|>analysis<|message|>The answer is refund.", "refund", False),
    ],
)
def test_labels(reply, label, given):
    assert score("label", reply, label, labels=[label, "zzz"]) == given


def test_a_label_of_signs_counts_only_as_a_whole_answer():
    assert score("label", "The stack holds two.\nSo the answer is ] >.", "] >", labels=SIGNS) == 1
    assert score("label", "The stack holds two.\n] >", "] >", labels=SIGNS) == 1
    assert score("label", "Answer: ) ] >", "] >", labels=SIGNS) == 0
    assert score("label", "Step 1 pops > from the stack.", ">", labels=SIGNS) == 0


@pytest.mark.parametrize(
    "reply",
    [
        *("I cannot solve this for 12.", "So x = 12 and then the", "We get 12 again. " * 9),
        *("Answer: more than 12", "The answer is not 12.", "Answer: between 10 and 12", "Antwort: 12 bis 14"),
        *("Answer: 12+4", "Answer: 12 and a half", "Answer: twelve fifths", "Answer: log 12", "Answer: x/12"),
        *("Answer: 12 minus 4", r"Answer: $\sqrt{12}$", r"Answer: \frac{\pi}{12}"),
    ],
)
def test_no_number_is_read(reply):
    assert score("number", reply, "12") == 0


@pytest.mark.parametrize(
    ("answer", "gold", "value"),
    [
        (r"3\times10^{-12}", r"4\times10^{-12}", 0),
        (r"30\times10^{-13}", r"3\times10^{-12}", 1),
        (r"x=2^{-80}", r"x=2^{-81}", 0),
        (r"(1, 10^{-20})", r"(1, 0)", 0),
        (r"2^{-2000}", r"\frac{1}{2^{2001}}", 0),
        (r"2^{-80}", r"\frac{1}{4^{40}}", 1),
        (r"\sin^2 1+\cos^2 1-1", "0", 1),
        ("212_5", "212_{7}", 0),
        ("212_5", "212_{5}", 1),
        ("212", "212_5", 1),
        (r"9\text{ kg}", r"9\text{ g}", 0),
        (r"9\,\mathrm{m/s}", r"9\text{ km/h}", 0),
        (r"9\text{ cm}^2", r"9\text{ cm}", 0),
        (r"9\text{ square inches}", r"9\text{ in}^2", 1),
        (r"9\text{ meters}", r"9\text{ m}", 1),
        (r"3\pi\text{ cm}", r"3\pi\text{ m}", 0),
        (r"8^\circ\text{C}", r"8\text{ degrees Fahrenheit}", 0),
        ("9", r"9\text{ m}", 1),
    ],
)
def test_maths(answer, gold, value):
    assert score("math", f"\\boxed{{{answer}}}", gold) == value


def test_a_product_of_variables_is_no_other_unit():
    assert not other_unit("Answer: 2 m g", "2mg")
    assert other_unit("Answer: 2 kg", "2mg")


def test_every_phrase_is_in_lower_case():
    for language in LANGUAGES.values():
        assert language["decimal"] in ".,"
        assert all(phrase == phrase.lower().strip() != "" for kind in language.values() for phrase in kind)


@pytest.mark.parametrize(
    "reply",
    ["bug: yes\ndocs: no", "- [x] bug\n- [ ] docs", '{"bug": 1, "docs": 0}', '{"bug": "ja", "ui": "nein"}'],
)
def test_a_checklist_gives_the_tags_that_are_ticked(reply):
    assert score("tags", reply, ["bug"], labels=["bug", "docs", "ui"]) == 1


@pytest.mark.parametrize(
    ("metric", "reply", "gold"), [("f1", "3.5", "35"), ("f1", "-5", "5"), ("contains", "It is -5 today", "5")]
)
def test_a_sign_or_point_is_part_of_a_number_in_a_text(metric, reply, gold):
    assert score(metric, reply, gold) == 0
