import os
import pickle
import random
import subprocess
import sys

import pytest

from genomes.genome import Lesson, WorkedExample
from genomes.lesson_index import LessonIndex
from genomes.retrieval import Pool, weighted_vote


def pool_of(*texts):
    return Pool(WorkedExample(text, f"answer {n}", f"row {n}") for n, text in enumerate(texts))


def inputs(neighbours):
    return [example.input for example, _ in neighbours]


@pytest.mark.parametrize(
    ("question", "near", "far"),
    [
        ("my refund is late", "Where are my refunds?", "Play some jazz"),
        ("возврат денег", "Хочу вернуть деньги", "Включи музыку"),
        ("我想退款", "怎么申请退款", "播放音乐"),
        ("ขอคืนเงินหน่อย", "คืนเงินได้ไหม", "เปิดเพลง"),
        ("पैसे वापस चाहिए", "मेरे पैसे कब वापस आएंगे", "गाना बजाओ"),
    ],
)
def test_the_row_on_the_same_subject_is_nearest_in_any_language(question, near, far):
    (first, high), (_, low) = pool_of(far, near).nearest(question, 2)
    assert first.input == near and 1 > high > low >= 0


def test_a_row_retrieves_neither_itself_nor_a_copy_however_many_there_are():
    pool = pool_of(*["Where's my card?"] * 50, "where\u2019s  MY card", "Where is my card now?", "1.5", "15")
    assert inputs(pool.nearest("Where's my card?", 1)) == ["Where is my card now?"]
    assert "15" in inputs(pool.nearest("1.5", 60)) and "1.5" not in inputs(pool.nearest("1.5", 60))


def test_any_k_and_exclusion_give_a_part_of_the_one_ranking():
    rng = random.Random(0)
    words = ["card", "lost", "top", "up", "fee", "pin", "cash", "rate"]
    pool = pool_of(*(" ".join(rng.choices(words, k=4)) for _ in range(300)))
    for _ in range(30):
        question, k = " ".join(rng.choices(words, k=4)), rng.choice([1, 3, 40, 500])
        whole = pool.nearest(question, len(pool))
        barred = {example.row for example, _ in whole[: rng.randrange(60)]}
        assert [score for _, score in whole] == sorted((score for _, score in whole), reverse=True)
        assert pool.nearest(question, k, barred) == [pair for pair in whole if pair[0].row not in barred][:k]
    assert Pool(()).nearest("card", 3) == pool.nearest("card", 0) == []
    assert pickle.loads(pickle.dumps(pool)).nearest("card", 3) == pool.nearest("card", 3)


def test_every_process_finds_the_same_rows_and_loads_numpy_only_to_search():
    code = """
import sys
from genomes.file import Pool
from genomes.genome import WorkedExample
pool = Pool(WorkedExample(f"item {n * 37 % 101} of {n % 7}", "") for n in range(200))
assert "numpy" not in sys.modules
print(pool.nearest("item 12 of many", 9))
"""
    runs = [
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    ]
    assert runs[0] == runs[1]


def test_a_vote_is_surest_when_near_rows_agree():
    yes, no = WorkedExample("", "yes"), WorkedExample("", "no")
    votes = [[(yes, 0.8), (yes, 0.7)], [(yes, 0.8), (no, 0.4), (no, 0.4)], [(yes, 0.05)], [(yes, 0), (no, 0)]]
    answers, confidences = zip(*map(weighted_vote, votes), strict=True)
    assert set(answers) == {"yes"} and 1 > confidences[0] > confidences[1] > 0.5 > confidences[2] > 0
    assert confidences[3] == 0 and weighted_vote([]) == ("", 0)


def test_a_lesson_is_near_by_its_text_or_by_its_rows():
    lessons = [Lesson("Songs are music."), Lesson("That is billing.", ("row 0",)), Lesson("Rain is weather.")]
    index = LessonIndex(lessons, pool_of("I was charged twice"))
    assert index.nearest("charged me twice", 1) == [lessons[1]]
    assert index.nearest("rain or rainy weather songs", 2) == [lessons[0], lessons[2]]


def test_filler_shared_with_a_row_does_not_outweigh_the_subject_that_a_lesson_names():
    rng, products = random.Random(0), ["kettle", "router", "heater", "camera", "jacket"]
    filler = ["it came late", "the box was torn", "we have moved house", "I kept the receipt", "please call"]

    def ticket(product):
        return f"My {product}: {', '.join(rng.sample(filler, 3))}"

    pool = pool_of(*map(ticket, products * 10))
    lessons = tuple(
        Lesson(f"A {product} is for repairs.", (f"row {n}",)) for n, product in enumerate(products)
    )
    index = LessonIndex(lessons, pool)
    assert all(index.nearest(ticket(products[n % 5]), 1) == [lessons[n % 5]] for n in range(50))
    plain = tuple(Lesson(lesson.text) for lesson in lessons)
    assert LessonIndex(plain, Pool(())).nearest(ticket("heater"), 1) == [plain[2]]
