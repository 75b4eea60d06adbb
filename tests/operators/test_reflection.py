import pytest

from genomes.trace import Outcome, Score, Step, Trace
from operators.optimizers.brief import Brief, read_rewrite
from operators.optimizers.cases import show_cases

LONG = "\n".join(f"Policy {n} covers case {n * 7}." for n in range(400))


def case(question="What is {x}?", images=()):
    steps = (Step("planner", question, "PLAN", images=images), Step("solver", "SOLVER INPUT", "ANSWER"))
    return Outcome("r", question, "GOLD", Trace("ANSWER", steps), Score(0, "ANSWER", "FEEDBACK"))


def request_for(cases, agent, current="Solve {it}.", **options):
    brief = Brief("Sums.", agent, "GUIDE", 900, **options)
    system, user = brief.request(current, show_cases(cases, agent), brief.reply_format(current), cases=cases)
    assert system["content"] == "GUIDE"
    return user["content"]


def test_an_executor_update_sees_only_that_agent_and_the_coordinator_sees_all():
    own, whole = request_for([case()], "planner"), request_for([case()], None)
    assert all(text in own for text in ("What is {x}?", "PLAN", "GOLD", "FEEDBACK"))
    assert "ANSWER" not in own and "SOLVER INPUT" not in own
    assert "Output of planner: PLAN\nOutput of solver: ANSWER" in whole


def test_long_traces_are_clipped_and_keep_both_ends_and_the_label():
    text = request_for([case("START " + "filler " * 20_000 + " END")] * 5, None)
    assert len(text) < 7500
    assert text.count("START") == text.count("END") == text.count("Expected: GOLD") == 5


def test_images_are_attached_only_when_asked_for():
    pictured = [case(images=("data:image/png;base64,AA",))]
    assert isinstance(request_for(pictured, "planner"), str)
    assert request_for(pictured, "planner", images=True)[1]["image_url"]["url"].endswith("AA")


def test_a_long_prompt_is_changed_by_edits():
    assert "<add>" in request_for([case()], "solver", current=LONG)
    reply = "<old>Policy 3   covers case 21.</old>\n<new>Policy 3 is \\1 void.</new> <add>Be kind.</add>"
    edited = LONG.replace("Policy 3 covers case 21.", "Policy 3 is \\1 void.") + "\nBe kind."
    assert read_rewrite(LONG, reply) == edited


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "<old>covers case</old><new>is ambiguous</new>",
        "<old>not in the prompt</old><new>x</new>",
        "<add>text for the end</add>",
        "<add>cut off in the mid",
    ],
)
def test_an_edit_that_cannot_be_placed_changes_nothing(reply):
    assert read_rewrite(LONG, reply) is None


@pytest.mark.parametrize(
    ("reply", "prompt"),
    [
        ("```\nAdd with care.\n```", "Add with care."),
        ("Here is my edit:\n\n```text\nAdd with care.\nCheck twice.\n```\n", "Add with care.\nCheck twice."),
        ("```xml\n<prompt>Add with care.</prompt>\n```", "Add with care."),
        ("```python\nprint(1 + 1)\n```", None),
        ("It wrote:\n```\nseven and a bit\n```\nwhich is wrong.", None),
        ("```\nAdd with care.\n```\nor\n```\nAdd twice.\n```", None),
        ("```\n<prompt>Add with\n```", None),
    ],
)
def test_a_lone_fence_stands_in_for_the_tags(reply, prompt):
    assert read_rewrite("Add.", reply) == prompt
