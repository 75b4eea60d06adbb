"""Invented rows in the shapes of public files: each is read right, or the user is asked."""

import csv
import json
import random
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from evo_mas.cli.app import app
from evo_mas.config.task import TaskSettings
from evo_mas.config.task_file import load_config
from evo_mas.errors import InputError
from evo_mas.tasks.task import load_rows

NOUNS = [
    "lamp",
    "kettle",
    "desk",
    "chair",
    "rug",
    "mirror",
    "clock",
    "shelf",
    "vase",
    "fan",
    "stool",
    "basket",
]
QUEUES = ["billing", "shipping", "returns"]
COUNT = 36


def noun(n):
    return ["", "red", "old"][n // 12 % 3] + NOUNS[n % 12]


def text(n):
    return f"something is wrong with the {noun(n)} I ordered"


def code(n):
    return "".join(random.Random(n).choices("abcdefg234567", k=7))


def words(n):
    return random.Random(n).sample(NOUNS, 5)


def each(row):
    return [row(n) for n in range(COUNT)]


def passage(n, **questions):
    return {
        "context": f"The {noun(n)} was made in Old Ulm by the Brothers Grau, a long time ago.",
        **questions,
    }


def question(n):
    spans = [{"text": f"The {noun(n)}", "answer_start": 0}, {"text": noun(n), "answer_start": 4}]
    return {"id": code(n), "question": f"What was made, {n}?", "answers": spans}


def annotated(n, **more):
    result = [{"from_name": "queue", "type": "choices", "value": {"choices": [QUEUES[n % 3]]}}]
    annotation = {"id": n, "result": result, "ground_truth": False, **more}
    return {"id": n, "annotations": [annotation], "data": {"text": text(n)}, "meta": {}, "drafts": []}


# The content, then the inputs, the answer and the metric.
RIGHT = {
    "story before its question.json": (
        each(
            lambda n: {
                "Nr": f"c-{n}",
                "Setup": text(n),
                "Question": "How many are left?",
                "Equation": f"( {n} - 1 )",
                "Answer": n * 7.0,
                "Type": "Sum",
            }
        ),
        "Setup Question",
        "Answer",
        "number",
    ),
    "cause or effect.jsonl": (
        each(
            lambda n: {
                "premise": text(n),
                "choice1": "It fell down.",
                "choice2": f"It was {n}.",
                "question": ["cause", "effect"][n % 2],
                "label": n % 3 % 2,
                "idx": n,
                "changed": False,
            }
        ),
        "premise question options",
        "label",
        "choice",
    ),
    "pair of sentences.csv": (
        each(lambda n: {"sentence1": text(n), "sentence2": text(n + 1), "label": n % 2, "idx": n}),
        "sentence1 sentence2",
        "label",
        "label",
    ),
    "entailment.jsonl": (
        each(lambda n: {"hypothesis": text(n), "premise": text(n + 1), "gold_label": QUEUES[n % 3]}),
        "premise hypothesis",
        "gold_label",
        "label",
    ),
    "two ways to do it.jsonl": (
        each(lambda n: {"goal": text(n), "sol1": "Glue it on.", "sol2": "Nail it on.", "label": n % 2}),
        "goal options",
        "label",
        "choice",
    ),
    "answer among a list.jsonl": (
        each(lambda n: {"question": text(n), "offered": words(n), "answer": words(n)[n % 5]}),
        "question offered",
        "answer",
        "choice",
    ),
    "mail.csv": (
        each(
            lambda n: {
                "subject": f"About my {noun(n)}",
                "body": text(n),
                "queue": QUEUES[n % 3],
                "ticket": 481516 + 97 * n,
                "sender": f"u{n}@example.com",
            }
        ),
        "subject body",
        "queue",
        "label",
    ),
    "id first.tsv": (each(lambda n: [code(n), QUEUES[n % 3], text(n)]), "column_3", "column_2", "label"),
    "emotions.tsv": (
        each(
            lambda n: [
                text(n),
                f"{n % 7},{10 + n % 3}" if n % 5 == 0 else [n % 7, 10 + n % 3][n % 2],
                code(n),
            ]
        ),
        "column_1",
        "column_2",
        "tags",
    ),
    "number and name of a class.jsonl": (
        each(lambda n: {"text": text(n), "label": n % 3, "label_text": QUEUES[n % 3]}),
        "text",
        "label",
        "label",
    ),
    "own language.csv": (
        each(lambda n: {"Frage": f"Wo steht {noun(n)}?", "Antwort": noun(n + 1)}),
        "Frage",
        "Antwort",
        "exact",
    ),
    "articles.json": (
        {
            "version": "1",
            "data": [
                {"title": f"T_{n}", "paragraphs": [passage(n, qas=[question(n)])]} for n in range(COUNT)
            ],
        },
        "context question",
        "answers.text",
        "f1",
    ),
    "passages.jsonl": (
        [{"header": {"split": "dev"}}, *each(lambda n: passage(n, qas=[question(n)]))],
        "context question",
        "answers.text",
        "f1",
    ),
    "passages by id.json": (
        {f"p_{n}": passage(n, pairs=[{"question": f"How many {n}?", "answer": n * 3}]) for n in range(COUNT)},
        "context question",
        "answer",
        "number",
    ),
    "splits of pairs.json": (
        {
            name: each(lambda n: [text(n), QUEUES[n % 3]])[at::3]
            for at, name in enumerate(["oos_val", "train", "test"])
        },
        "column_1",
        "column_2",
        "label",
    ),
    "deep beside other lists.json": (
        {
            "authors": [{"name": "A"}],
            "result": {"items": each(lambda n: {"text": text(n), "intent": QUEUES[n % 3]})},
        },
        "text",
        "intent",
        "label",
    ),
    "wrapped rows.json": (
        {
            "features": [{"name": "text"}],
            "rows": each(lambda n: {"row_idx": n, "row": {"text": text(n), "label": n % 3}, "cut": []}),
        },
        "row.text",
        "row.label",
        "label",
    ),
    "frame in parts.json": (
        {
            "columns": ["body", "queue"],
            "index": list(range(COUNT)),
            "data": each(lambda n: [text(n), QUEUES[n % 3]]),
        },
        "body",
        "queue",
        "label",
    ),
    "texts by class.json": (
        {"billing": each(text)[:10], "returns": each(text)[10:]},
        "text",
        "label",
        "label",
    ),
    "annotated.json": (each(annotated), "data.text", "annotations.result.value.choices", "label"),
    "lists of labels.jsonl": (
        each(lambda n: {"text": text(n), "topics": QUEUES[n % 3 : 2 + n % 2]}),
        "text",
        "topics",
        "tags",
    ),
    "numbers in a cell.csv": (
        each(lambda n: {"text": text(n), "labels": [n, n + 5]}),
        "text",
        "labels",
        "tags",
    ),
    "joined labels.csv": (
        each(lambda n: {"text": text(n), "queue": "; ".join(QUEUES[n % 3 : n % 3 + 1 + n % 2])}),
        "text",
        "queue",
        "tags",
    ),
    "a comma in a label.csv": (
        each(lambda n: {"text": text(n), "label": ["Food, Drink", "Travel", "Home"][n % 3]}),
        "text",
        "label",
        "label",
    ),
    "wordings of one answer.jsonl": (
        each(lambda n: {"question": text(n), "answer": [noun(n), f"a {noun(n)}"]}),
        "question",
        "answer",
        "exact",
    ),
    "stem and choices.jsonl": (
        each(
            lambda n: {
                "question": {
                    "stem": text(n),
                    "choices": [
                        {"text": one, "label": mark} for one, mark in zip(words(n), "ABCDE", strict=True)
                    ],
                },
                "answerKey": "ABC"[n % 3],
            }
        ),
        "question.stem question.choices.text",
        "answerKey",
        "choice",
    ),
    "a source before its question.jsonl": (
        each(lambda n: {"source": text(n), "question": f"How many, {n}?", "answer": n * 3}),
        "source question",
        "answer",
        "number",
    ),
    "class as an id.csv": (
        each(lambda n: {"user_id": n % 4, "text": text(n), "label_id": n % 3}),
        "text",
        "label_id",
        "label",
    ),
    "answers by question.json": ({text(n): QUEUES[n % 3] for n in range(COUNT)}, "input", "answer", "label"),
    "columns beside a version.json": (
        {"version": 2, "text": each(text), "label": each(lambda n: QUEUES[n % 3])},
        "text",
        "label",
        "label",
    ),
    "sorted words.json": (
        {
            "canary": "x",
            "examples": each(
                lambda n: {"input": "Sort: " + " ".join(words(n)), "target": " ".join(sorted(words(n)))}
            ),
        },
        "input",
        "target",
        "exact",
    ),
    "sorted numbers.csv": (
        each(lambda n: {"input": f"Sort {n + 40} {n}", "target": [n, n + 40]}),
        "input",
        "target",
        "exact",
    ),
    "brackets.jsonl": (
        each(lambda n: {"input": text(n), "target": " ".join(random.Random(n).choices(")]>}", k=6))}),
        "input",
        "target",
        "exact",
    ),
    "corrections.csv": (
        each(lambda n: {"input": text(n).replace(" is ", " are "), "target": text(n)}),
        "input",
        "target",
        "judge",
    ),
    "names.csv": (
        each(lambda n: {"question": f"Who was number {n}?", "answer": f"George {noun(n)}"}),
        "question",
        "answer",
        "exact",
    ),
}

# The content, and options that must be on offer.
ASKED = {
    "a topic before the stance.csv": (
        each(lambda n: {"text": text(n), "topic": QUEUES[n % 3], "label": n % 2}),
        "--input text --input topic",
    ),
    "a tier that sways the answer.csv": (
        each(lambda n: {"tier": ["free", "paid"][n % 2], "text": text(n), "label": n % 2 + (n % 9 == 0)}),
        "--input tier --input text",
    ),
    "a language to translate into.csv": (
        each(lambda n: {"text": text(n), "target_language": ["de", "fr"][n % 2], "target": text(n + 1)}),
        "--input text --input target_language",
    ),
    "the day that a date counts from.csv": (
        each(
            lambda n: {"text": text(n), "today": f"2024-03-{n % 9 + 10}", "answer": f"2024-04-{n % 20 + 10}"}
        ),
        "--input text --input today",
    ),
    "a score for a reply.jsonl": (
        each(lambda n: {"question": f"Why {n}?", "response": text(n), "label": n / 40}),
        "--input question --input response",
    ),
    "answers beside their grades.jsonl": (
        each(lambda n: {"question": f"Why {n}?", "answer": text(n), "is_correct": n % 3 > 0}),
        "--answer answer",
    ),
    "wrong options apart.jsonl": (
        each(lambda n: {"question": f"Which {n}?", "correct_answer": noun(n), "incorrect_answers": words(n)}),
        "--input question",
    ),
    "a flag for each emotion.csv": (
        each(
            lambda n: {"text": text(n), "id": code(n), "unclear": n % 9 == 0, "joy": n % 2, "fear": n % 3 % 2}
        ),
        "--answer unclear --answer joy --answer fear --metric tags",
    ),
    "two classes.csv": (
        each(lambda n: {"text": text(n), "queue": QUEUES[n % 3], "urgent": n % 2}),
        "--answer queue",
    ),
    "only an id.tsv": (each(lambda n: [text(n), code(n)]), "--answer column_2"),
    "a model's answer and the truth.jsonl": (
        each(lambda n: {"question": text(n), "answer": noun(n // 2), "ground_truth": noun(n)}),
        "--answer ground_truth",
    ),
    "a response and its topic.jsonl": (
        each(lambda n: {"instruction": text(n), "response": text(n + 1), "category": QUEUES[n % 3]}),
        "--answer response",
    ),
    "text after the question.jsonl": (
        each(lambda n: {"question": f"Why {n}?", "support": text(n), "answer": n * 3}),
        "--input question --input support",
    ),
    "text that holds the answer.jsonl": (
        each(
            lambda n: {
                "steps": f"so it comes to {n * 3 + 50}",
                "question": f"What is {n}?",
                "answer": n * 3 + 50,
            }
        ),
        "--input question",
    ),
    "an aspect.csv": (
        each(lambda n: {"text": text(n // 2), "aspect": ["price", "size"][n % 2], "label": (n + n // 2) % 2}),
        "--input text --input aspect",
    ),
    "a verdict on a reply.jsonl": (
        each(lambda n: {"question": f"Why {n}?", "response": text(n), "label": n % 2}),
        "--input question --input response",
    ),
    "a stance on a target.csv": (
        each(lambda n: {"post": text(n), "target": QUEUES[n % 3], "stance": ["for", "against"][n % 2]}),
        "--answer stance",
    ),
    "a grade beside the class.csv": (
        each(lambda n: {"text": text(n), "queue": QUEUES[n % 3], "correct": n % 5 > 0}),
        "--answer queue",
    ),
    "pairs of topics.csv": (
        each(lambda n: {"text": text(n), "topic": ", ".join(words(n)[:2])}),
        "--metric tags",
    ),
    "examples of each intent.json": (
        {"intents": [{"tag": one, "patterns": each(text)[at::6]} for at, one in enumerate(NOUNS[:6])]},
        "--rows patterns",
    ),
    "questions beside their answers.jsonl": (
        each(
            lambda n: {
                "article": text(n),
                "questions": [f"Who was {n}?", f"Why was {n}?"],
                "options": [words(n), words(n + 1)],
                "answers": ["A", "BC"[n % 2]],
            }
        ),
        "--rows questions",
    ),
    "entities beside a class.jsonl": (
        each(
            lambda n: {
                "text": text(n),
                "queue": QUEUES[n % 3],
                "entities": [{"start": 0, "label": "XY"[n % 2]}] * 2,
            }
        ),
        "--answer queue",
    ),
    "a prediction beside the class.csv": (
        each(lambda n: {"text": text(n), "queue": QUEUES[n % 3], "predicted_label": QUEUES[n % 2]}),
        "--answer queue",
    ),
    "translations.csv": (each(lambda n: {"en": text(n), "de": text(n + 1)}), "--answer de"),
    "a set or alternatives.jsonl": (
        each(lambda n: {"question": text(n), "answer": words(n)[:2]}),
        "--metric tags",
    ),
    "votes of raters.jsonl": (
        each(lambda n: {"text": text(n), "labels": [QUEUES[n % 3], QUEUES[n % 3], QUEUES[n % 2]]}),
        "--metric label",
    ),
    "an answer with aliases.jsonl": (
        each(lambda n: {"question": text(n), "answer": {"value": noun(n), "kind": QUEUES[n % 3]}}),
        "--answer answer.value",
    ),
    "lists by class.json": (
        {"good": each(lambda n: {"body": text(n)}), "bad": each(lambda n: {"body": text(n) + " again"})},
        "--rows good --rows bad",
    ),
    "annotated with timings.json": (
        each(lambda n: annotated(n, lead_time=n * 1.7, completed_by=n % 2)),
        "--answer annotations.result.value.choices",
    ),
    "assertions.csv": (
        each(lambda n: {"question": text(n), "__expected": [f"icontains:{noun(n)}", "is-json"][n % 2]}),
        "--metric judge --rubric 'What a good reply does'",
    ),
    "assertions.json": (
        each(lambda n: {"vars": {"question": text(n)}, "assert": [{"type": "contains", "value": noun(n)}]}),
        "--metric judge --rubric 'What a good reply does'",
    ),
    "no answers.csv": (
        each(lambda n: {"id": n, "question": text(n)}),
        "--metric judge --rubric 'What a good reply does'",
    ),
}


def saved(folder, name, content):
    with (path := folder / name).open("w", newline="", encoding="utf-8") as file:
        if name.endswith(".json"):
            json.dump(content, file)
        elif name.endswith(".jsonl"):
            file.writelines(json.dumps(row) + "\n" for row in content)
        else:
            rows = (
                [content[0], *(row.values() for row in content)] if isinstance(content[0], dict) else content
            )
            csv.writer(file, delimiter="\t" if name.endswith(".tsv") else ",").writerows(rows)
    return path


def init(data, *options):
    return CliRunner().invoke(app, ["init", str(data), "--out", str(data.parent / "task.toml"), *options])


def written(folder):
    config = load_config(folder / "task.toml")
    return config.task, *load_rows(config.task, config.folder)


@pytest.mark.parametrize("name", RIGHT)
def test_init_and_a_task_without_columns_read_the_file_right(tmp_path, name):
    content, fields, answer, metric = RIGHT[name]
    result = init(data := saved(tmp_path, name, content))
    assert result.exit_code == 0, result.exception
    task, interface, _, rows = written(tmp_path)
    assert (" ".join(interface.fields), task.answer, task.metric, len(rows)) == (
        fields,
        (answer,),
        metric,
        COUNT,
    )
    assert load_rows(TaskSettings(data=data), Path())[2] == rows


@pytest.mark.parametrize("name", ASKED)
def test_where_two_readings_fit_it_asks_and_the_option_settles_it(tmp_path, name):
    content, option = ASKED[name]
    error = init(data := saved(tmp_path, name, content)).exception
    assert isinstance(error, InputError) and not (tmp_path / "task.toml").exists()
    assert option in [line.partition("    #")[0].strip() for line in str(error).splitlines()]
    with pytest.raises(InputError, match="Pick one"):
        load_rows(TaskSettings(data=data), Path())
    result = init(data, *shlex.split(option))
    assert result.exit_code == 0, result.exception
    assert len(written(tmp_path)[3]) >= COUNT


@pytest.mark.parametrize("seed", range(10))
def test_ids_dates_and_constants_change_nothing_wherever_they_stand(tmp_path, seed):
    rng = random.Random(seed)
    makers = [
        text,
        lambda n: QUEUES[n % 3],
        code,
        lambda n: n + 100,
        lambda n: f"2024-03-{n % 28 + 1:02}",
        lambda n: "en",
    ]
    rng.shuffle(makers)
    data = saved(tmp_path, "rows.tsv", each(lambda n: [make(n) for make in makers]))
    rows = load_rows(TaskSettings(data=data), Path())[2]
    assert [(row.question.text(), row.gold) for row in rows] == each(lambda n: (text(n), QUEUES[n % 3]))


@pytest.mark.parametrize("cell", [["b", "a"], '["b", "a"]', "['a' 'b']", "[a, b]", "a,b", "b; a", "a|b|a"])
def test_tags_are_a_set_however_the_cell_spells_them(cell):
    data = [{"text": "one", "tags": cell}, {"text": "two", "tags": "[]"}]
    interface, _, rows = load_rows(TaskSettings(data=data, answer="tags", metric="tags"), Path())
    assert (interface.labels, [row.gold for row in rows]) == (("a", "b"), [("a", "b"), ()])


def test_columns_of_flags_are_tags():
    data = [{"text": "one", "joy": 1, "fear": "TRUE"}, {"text": "two", "joy": 0, "fear": 1}]
    rows = load_rows(TaskSettings(data=data, answer=["joy", "fear"], metric="tags"), Path())[2]
    assert [row.gold for row in rows] == [("fear", "joy"), ("fear",)]


def test_a_judge_with_a_rubric_takes_no_topic_for_its_answer(tmp_path):
    data = saved(tmp_path, "rows.csv", each(lambda n: {"brief": text(n), "category": QUEUES[n % 3]}))
    assert init(data, "--metric", "judge", "--rubric", "Is polite.").exit_code == 0
    task = tomllib.loads((tmp_path / "task.toml").read_text())["task"]
    assert (task["input"], task["rubric"], "answer" in task) == ("brief", "Is polite.", False)


def test_copies_with_different_answers_are_reported(tmp_path, caplog):
    rows = [
        *each(lambda n: {"text": text(n), "label": QUEUES[n % 3]}),
        {"text": text(1).upper(), "label": "billing"},
    ]
    assert init(saved(tmp_path, "rows.csv", [*rows, rows[0]])).exit_code == 0
    assert "different answers: 1." in caplog.text and "'shipping' at 3 and 'billing' at 38" in caplog.text


def test_a_small_file_to_score_on_is_read_as_the_tasks_own_is():
    rows = each(
        lambda n: {"setup": f"{text(n)}: 6", "question": "How many?", "tier": "gold", "answer": n * 3}
    )
    (row,) = load_rows(TaskSettings(data=rows), Path(), rows[2:3])[2]
    assert (list(row.question.texts), row.gold) == (["setup", "question"], "6")


def test_rows_picks_a_list_but_does_not_bind_other_files(tmp_path):
    rows = each(lambda n: {"text": text(n), "label": QUEUES[n % 3]})
    data = saved(tmp_path, "rows.json", {"train": rows[:30], "test": rows[30:]})
    task = TaskSettings(data=data, rows="test")
    assert len(load_rows(task, Path())[2]) == 6
    assert len(load_rows(task, Path(), saved(tmp_path, "new.jsonl", rows[:4]))[2]) == 4
    with pytest.raises(InputError, match="Did you mean 'test'"):
        load_rows(TaskSettings(data=data, rows="tests"), Path())
