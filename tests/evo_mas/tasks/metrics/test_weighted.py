import pytest

from evo_mas.config.task import TaskSettings
from evo_mas.models.call import Reply
from evo_mas.tasks.metrics.registry import make_metric


def table(metrics, **options):
    return make_metric(TaskSettings(data="rows.csv", metric=metrics).metric, **options)


def test_named_metrics_are_weighted_and_each_is_kept(graded):
    def brief(reply, gold):
        return {"score": len(reply) < 30, "letters": len(reply)}

    metric = table({"brief": {"metric": brief, "weight": 0}, "exact": 1, "f1": 3})
    score = graded(metric, "Answer: red fox", "red dog")
    assert score.parts == {"brief": 1, "exact": 0, "f1": 0.5, "letters": 15}
    assert (score.value, score.answer, metric.extractor) == (0.375, "red fox", "exact")
    assert "f1 scored 0.5" in score.feedback


def test_each_criterion_of_a_rubric_gets_its_own_grade(graded):
    async def judge(request):
        return Reply("Score: 10" if "warm" in request.messages[0]["content"] else "Score: 4", 1, 1)

    metric = table({"tone": {"rubric": "It is warm."}, "facts": {"rubric": "It is true.", "weight": 2}})
    score = graded(metric, "Hello", None, call=judge)
    assert score.parts == {"tone": 1, "facts": 0.4}
    assert score.value == pytest.approx(0.6)
    assert (metric.judge_calls, metric.names) == (2, ("tone", "facts"))
