import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from evo_mas.config.reading import validated
from evo_mas.config.task import TaskSettings
from evo_mas.errors import InputError
from evo_mas.tasks.present import to_question
from evo_mas.tasks.task import load_rows, load_task

OPTIONS = ["red", "green", "blue"]


def load(data, folder=Path(), **task):
    return load_rows(TaskSettings(data=data, **task), folder)


def test_several_inputs_and_nested_fields_are_shown_under_their_names():
    record = {"doc": {"title": "Tides"}, "ask": "Why?", "answers": [{"text": "moon"}, {"text": "the Moon"}]}
    interface, _, (row,) = load([record], input=["doc.title", "ask"], answer="answers.text", metric="f1")
    assert row.question.text() == "doc.title:\nTides\n\nask:\nWhy?"
    assert row.gold == ("moon", "the Moon")
    assert to_question(record, interface) == row.question


@pytest.mark.parametrize(
    ("cell", "gold"),
    [
        ('["a", "b"]', ("a", "b")),
        ("['a', \"b's\"]", ("a", "b's")),
        ("['a, b' \"b's\"\n 'c']", ("a, b", "b's", "c")),
        ("[1, 2]", "[1, 2]"),
        (["a"], "a"),
        (7.0, "7"),
    ],
)
def test_only_a_list_of_strings_in_a_cell_is_several_answers(cell, gold):
    assert load([{"question": "q", "answer": cell}], metric="exact")[2][0].gold == gold


@pytest.mark.parametrize(
    ("options", "answers"),
    [
        ({"options": OPTIONS}, ["A", "(c)"]),
        ({"options": ["A)red", "B)green", "C)blue"]}, ["A", "C"]),
        ({"options": json.dumps(OPTIONS)}, ["Red", "blue"]),
        ({"choices": OPTIONS}, [0, 2]),
        ({"choices": {"text": OPTIONS, "label": list("ABC")}}, [1, 3]),
        ({"A": "red", "B": "green", "C": "blue", "D": ""}, ["A", "C"]),
        ({"Option 1": "red", "Option 2": "green", "Option 3": "blue"}, ["A) red", "C. Blue"]),
        ({"OptionA": "red", "OptionB": "green", "OptionC": "blue"}, ["Option A", "option_c"]),
    ],
)
def test_options_and_their_answers_come_in_many_forms(options, answers):
    interface, _, rows = load([{"question": f"q{n}", **options, "answer": a} for n, a in enumerate(answers)])
    assert interface.extractor == "choice"
    assert rows[0].question.text().endswith(":\nA. red\nB. green\nC. blue")
    assert [row.gold for row in rows] == ["A", "C"]


def test_numbers_that_could_count_from_0_or_1_are_refused():
    with pytest.raises(InputError, match="from 0 or from 1"):
        load([{"question": f"q{n}", "options": OPTIONS, "answer": n} for n in (1, 2)])


def test_numbers_that_could_be_texts_or_positions_are_refused():
    with pytest.raises(InputError, match="Use letters"):
        load([{"question": f"q{n}", "options": ["2", "1", "0"], "answer": n} for n in (0, 2)])


def test_every_bad_row_is_reported_by_its_line(tmp_path):
    (tmp_path / "a.csv").write_text('question,answer\n"one\nmore",1\ntwo,\n,3\nfour,many\n')
    with pytest.raises(InputError) as caught:
        load("a.csv", tmp_path, metric="number")
    problems = [line.partition("a.csv, ")[2] for line in str(caught.value).splitlines()[1:]]
    assert problems[:2] == ["line 4: the answer is empty", "line 5: the input is empty"]
    assert problems[2].startswith("line 6: the answer 'many'") and len(problems) == 3


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"input": "txet"}, "Did you mean 'text'"),
        ({"group": "doc"}, "no column 'doc'"),
        ({"input": ["text", "label"], "answer": "label"}, "shown the answer"),
        ({"labels": ["yes", "no"]}, "row 2: 'noo' is not one of `labels`. Did you mean 'no'"),
        ({"rubric": "Be fair.", "metric": "exact"}, "only read by"),
        ({"prompt": "You are a router.\nBe brief."}, "names a file"),
        ({"prompt": "You are a router."}, "names a file"),
        ({"labels": "yes, no"}, "List them as"),
    ],
)
def test_settings_that_do_not_fit_the_data_are_refused(task, message):
    data = [{"text": "a", "label": "yes"}, {"text": "b", "label": "noo"}]
    with pytest.raises(InputError, match=message):
        load_task(TaskSettings(data=data, **task), Path())


def test_spellings_of_one_label_merge_but_different_labels_do_not(caplog):
    answers = ["billing", "billing", " Billing.", "C", "C++", "C#", "+", "-", "1", "-1", "07", "7"]
    interface, _, rows = load([{"text": f"t{n}", "label": a} for n, a in enumerate(answers)], metric="label")
    assert interface.labels == tuple(sorted(set(answers) - {" Billing."}))
    assert rows[2].gold == "billing" and "'Billing.' is read as 'billing'" in caplog.text


def test_an_input_that_holds_the_answer_is_refused():
    data = [{"messages": [{"content": "Hi"}, {"content": "greeting"}]}]
    with pytest.raises(InputError, match="shown the answer"):
        load(data, input="messages", answer="messages.1.content")


def test_a_letter_and_another_options_text_name_no_option():
    with pytest.raises(InputError, match="names none"):
        load([{"question": "q", "options": OPTIONS, "answer": "A) blue"}])


@pytest.mark.parametrize("name", ["Expected Answer", "correct-answer", "ground_truth", "expected"])
def test_the_answer_is_not_a_topic_or_an_earlier_models_result(name):
    record = {"question": "q", name: "Oslo", "category": "cities", "output": "Rome", "correct": False}
    assert load([record])[2][0].gold == "Oslo"


def test_a_lone_label_among_large_classes_is_pointed_out(caplog):
    load(sums(["yes", "no"] * 20 + ["40"]))
    assert "Only one row has the label '40'" in caplog.text


def test_other_data_may_spell_the_tasks_labels_another_way():
    task = TaskSettings(data=sums(["card_arrival", "refund"] * 5))
    interface, _, (row,) = load_rows(task, Path(), sums(["Card arrival"]))
    assert (interface.labels, row.gold) == (("card_arrival", "refund"), "card_arrival")


def test_a_list_in_a_fields_cell_is_a_list():
    record = {"text": "t", "tags": '["a", "b"]', "more": "[]", "name": "[sic]"}
    (row,) = load([record], answer=["tags", "more", "name"], metric="json")[2]
    assert row.gold == {"tags": ["a", "b"], "more": [], "name": "[sic]"}


def test_other_data_keeps_the_labels_of_the_task():
    task = TaskSettings(data=[{"text": f"t{n}", "label": "ab"[n % 2]} for n in range(10)])
    interface, _, rows = load_rows(task, Path(), [{"text": "new", "label": "a"}])
    assert (interface.labels, len(rows)) == (("a", "b"), 1)


def test_json_fields_come_from_an_object_or_from_columns():
    gold = {"city": "Oslo", "nights": 2}
    for record, answer in [
        ({"answer": gold}, None),
        ({"answer": json.dumps(gold)}, None),
        (gold, list(gold)),
    ]:
        interface, _, (row,) = load([{"text": "Two nights in Oslo", **record}], answer=answer, metric="json")
        assert row.gold == gold
        assert "city" in interface.answer_format and "Oslo" not in interface.answer_format


def test_a_task_may_state_its_answer_format_as_text_or_schema(tmp_path):
    schema = {"type": "object", "properties": {"city": {"type": "string", "description": "in English"}}}
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    data = [{"text": "Oslo", "answer": {"city": "Oslo"}}]
    interface = load(data, tmp_path, answer_schema="schema.json")[0]
    assert interface.answer_schema == schema and "in English" in interface.answer_format
    assert load(data, answer_format="Just {JSON}.")[0].answer_format == "Just {JSON}."


def test_a_judge_with_a_rubric_needs_no_answers():
    assert len(load([{"question": "Write a haiku."}], rubric="Three lines.")[2]) == 1


def test_the_prompt_in_use_is_kept_verbatim(tmp_path):
    (tmp_path / "now.txt").write_bytes("  Route {it}.\r\n<keep>Be kind.</keep>\r\n".encode("utf-8-sig"))
    data = [{"text": f"t{n}", "label": "ab"[n % 2]} for n in range(10)]
    task = load_task(TaskSettings(data=data, prompt="now.txt"), tmp_path)
    assert task.prompt == "  Route {it}.\n<keep>Be kind.</keep>"


def sums(answers):
    return [{"question": f"q{n}", "answer": answer} for n, answer in enumerate(answers)]


def test_exponents_are_numbers_and_decimal_commas_are_reported_not_compared_as_text():
    assert load(sums(["1.8E+01", "2.5E-01", "7E+04"]))[0].extractor == "number"
    for grouped in ("1.200,5", "1\xa0200,5"):
        with pytest.raises(InputError, match=r"row 2: .* is not one number"):
            load(sums(["18", grouped, "7"]))


def test_a_label_typed_in_full_width_letters_is_the_same_label():
    assert load(sums(["no", "no", "\uff4e\uff4f", "yes"]), metric="label")[0].labels == ("no", "yes")


def test_a_pydantic_class_is_an_answer_schema(tmp_path):
    class Stay(BaseModel):
        city: str

    (tmp_path / "types.py").write_text(
        "import pydantic\nclass Stay(pydantic.BaseModel):\n    city: str\nclass No: ..."
    )
    data = [{"text": "Oslo", "answer": {"city": "Oslo"}}]
    for schema in (Stay, "types.py:Stay"):
        assert load(data, tmp_path, answer_schema=schema)[0].answer_schema == Stay.model_json_schema()
    with pytest.raises(InputError, match="not a Pydantic class"):
        load(data, tmp_path, answer_schema="types.py:No")


def test_a_table_of_metrics_reads_answers_as_its_label_metric_does():
    metric = {"tone": {"rubric": "Is polite.", "weight": 0.5}, "label": 2}
    settings = TaskSettings(
        data=sums(["yes", "no"] * 10), metric=metric, objective="macro_f1", floors={"tone": 0.9}
    )
    task = load_task(settings, Path())
    assert (task.metric.names, task.objective.labels) == (("tone", "label"), ("no", "yes"))
    assert {one.row for one in task.pool.examples} == {row.id for row in task.train}


def test_criteria_alone_need_no_answers():
    assert len(load([{"question": "Write a haiku."}], metric={"form": {"rubric": "Three lines."}})[2]) == 1


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"metric": {"exakt": 1}}, "Did you mean 'exact'"),
        ({"metric": {"exact": -1}}, "weight of 0 or more"),
        ({"metric": {"exact": 0}}, "weight above 0"),
        ({"metric": {"label": 1, "json": 1}}, "cannot score the same answer"),
        ({"floors": {"recall:yess": 0.9}}, "Did you mean 'yes'"),
        ({"floors": {"recall:yes": 95}}, "floors"),
        ({"objective": "macro_f1", "metric": "exact"}, "needs classes"),
        ({"tools": ["lookup"]}, "file.py:function"),
        ({"encoding": "rot13"}, "text encoding"),
        ({"history": "question"}, "not a list of turns"),
    ],
)
def test_wrong_scoring_and_loading_settings_name_their_cause(task, message):
    with pytest.raises(InputError, match=message):
        load_task(
            validated(TaskSettings, {"data": sums(["yes", "no"] * 10), "input": "question", **task}), Path()
        )
