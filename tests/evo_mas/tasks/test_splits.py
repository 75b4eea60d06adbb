import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.tasks.task import load_task


def records(count, labels="ab", start=0):
    return [{"text": f"question {n}", "label": labels[n % len(labels)]} for n in range(start, start + count)]


def load(data, seen=(), **task):
    return load_task(TaskSettings(data=data, metric="label", **task), Path(), seen=seen)


def splits(task):
    return task.train, task.dev, task.audit


def ids(rows):
    return [row.id for row in rows]


@pytest.mark.parametrize(
    ("count", "split", "sizes"),
    [
        (10, {}, [3, 3, 4]),
        (100, {}, [30, 30, 40]),
        (700, {}, [220, 200, 280]),
        (3000, {}, [1000, 200, 500]),
        (100, {"train": 0.2, "dev": 0.29, "audit": 0.51}, [20, 29, 51]),
        (100, {"train": 5, "dev": 6, "audit": 7}, [5, 6, 7]),
        (100, {"audit": 60}, [20, 20, 60]),
    ],
)
def test_split_sizes(count, split, sizes):
    assert [len(rows) for rows in splits(load(records(count), split=split))] == sizes


@pytest.mark.parametrize(("count", "split"), [(9, {}), (50, {"dev": 30, "audit": 20}), (50, {"dev": 51})])
def test_too_few_rows_are_refused(count, split):
    with pytest.raises(InputError, match=f"too few rows: there are {count}"):
        load(records(count), split=split)


def test_splits_follow_their_own_seed_and_not_the_order_of_the_file():
    data = records(100)
    task = load(data)
    assert load(random.Random(0).sample(data, 100)).data_hash == task.data_hash
    assert set(ids(load(data, split={"seed": 1}).audit)) != set(ids(task.audit))
    assert ids(load(data, split={"train": 5, "dev": 5, "audit": 40}).audit) == ids(task.audit)


def test_a_group_or_question_typed_another_way_is_the_same():
    typed = [("one", "Doc 1"), ("it's two", "doc\xa01"), ("It\u2019s two", "other")]
    data = records(20) + [{"text": text, "label": "a", "doc": doc} for text, doc in typed]
    groups = [row.group for rows in splits(load(data, group="doc")) for row in rows if row.group]
    assert len(groups) == 3 and len(set(groups)) == 1


def test_stops_do_not_make_a_question_new_but_a_decimal_point_does():
    typed = ["Hi, where is it?", "hi where is it", "add 1.5", "add 15"]
    task = load(records(20) + [{"text": text, "label": "a"} for text in typed])
    assert {row.question.text() for rows in splits(task) for row in rows if row.group} == set(typed[:2])


def test_a_changed_answer_changes_the_hash():
    data = records(10)
    before = load(data, labels=["a", "b"]).data_hash
    data[0]["label"] = "b"
    assert load(data, labels=["a", "b"]).data_hash != before


def test_every_prefix_of_every_split_is_stratified():
    for rows in splits(load(records(500, "aaaaaabbbc"))):
        for size in range(1, len(rows) + 1):
            counts = Counter(row.gold for row in rows[:size])
            assert all(abs(counts[label] - size * share) <= 2 for label, share in [("a", 0.6), ("c", 0.1)])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 25), st.integers(0, 25), st.booleans()), max_size=40), st.integers(0, 9)
)
def test_neither_copies_nor_groups_straddle_splits(linked, seed):
    extra = [
        {"text": f"COPY  {text}" if shouted else f"copy {text}", "label": "a", "doc": f"d{doc}"}
        for text, doc, shouted in linked
    ]
    data = [{**record, "doc": None} for record in records(20)] + extra
    homes = {}
    for name, rows in enumerate(splits(load(data, group="doc", split={"seed": seed}))):
        for row in rows:
            for key in filter(None, [" ".join(row.record["text"].lower().split()), row.record["doc"]]):
                assert homes.setdefault(key, name) == name


def test_three_uneven_groups_still_fill_three_splits():
    data = [{**record, "doc": min(n // 2, 2)} for n, record in enumerate(records(40))]
    assert sorted(map(len, splits(load(data, group="doc")))) == [2, 2, 36]
    with pytest.raises(InputError, match="finer groups"):
        load(data, group="label")


def test_seen_rows_stay_out_of_the_audit():
    seen = set(ids(load(records(100)).audit))
    task = load(records(100), seen=seen)
    assert len(task.audit) == 40 and not seen & set(ids(task.audit))


def test_ready_made_splits_are_kept_and_the_missing_one_is_cut_from_train(caplog):
    task = load({"train": records(45), "audit": records(30, start=40)})
    assert {row.record["text"] for row in task.audit} == {f"question {n}" for n in range(40, 70)}
    assert (len(task.train), len(task.dev)) == (20, 20)
    assert "5 rows are left out of train" in caplog.text


def test_a_ready_made_audit_also_leaves_out_seen_rows_and_obeys_split():
    data = {"train": records(5), "dev": records(6, start=10), "audit": records(30, start=40)}
    seen = ids(load(data).audit[:4])
    task = load(data, seen=seen, split={"dev": 2})
    assert [len(rows) for rows in splits(task)] == [5, 2, 26]
