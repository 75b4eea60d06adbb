import itertools
import json
import sys
import urllib.error
import urllib.request

import pytest

from evo_mas.config.models import ModelSettings
from evo_mas.errors import InputError
from evo_mas.models.call import Request
from evo_mas.models.local import local_server
from tests.support.calling import call_all, question, questions
from tests.support.endpoint import completion

NAME = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = {NAME: ModelSettings(name=NAME)}


def test_waiting_calls_are_served_one_prefix_at_a_time(tmp_path):
    prefixes = []

    async def transport(body):
        prefixes.append(body["messages"][0]["content"])
        return completion("ok")

    requests = [
        Request("", [{"role": "system", "content": team}, {"role": "user", "content": str(row)}])
        for row in range(20)
        for team in "abcd"
    ]
    call_all(tmp_path, MODELS, requests, transport=transport)
    assert len(prefixes) == 80 and len(list(itertools.groupby(prefixes))) <= 6


@pytest.mark.parametrize(("text", "stops"), [("music, and also", False), ("<think>Hmm", True)])
def test_rambling_to_the_cap_stops_a_local_run_only_if_it_leaves_no_text(tmp_path, text, stops):
    async def transport(body):
        return completion(text, finish="length")

    results, _ = call_all(tmp_path, MODELS, questions(40), transport=transport)
    assert isinstance(results[-1], InputError) is stops


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(InputError, match=r"evo-mas\[local\]"):
        local_server("local:any/model")


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("EVO_MAS_THREADS", "many")
    with pytest.raises(InputError, match="EVO_MAS_THREADS"):
        local_server("local:any/model")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"text", "not a GGUF"), (b"GGUF" + bytes(40), "cannot load")],
)
def test_a_path_that_holds_no_model_is_refused(tmp_path, content, cause):
    path = tmp_path / "model.gguf"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        local_server(f"local:{path}")


def test_a_checkpoint_of_another_family_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "qwen2"}))
    (tmp_path / "tokenizer.json").write_text(json.dumps({"pre_tokenizer": None}))
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(InputError, match="GGUF build"):
        local_server(f"local:{tmp_path}")


@pytest.mark.real_model
def test_the_embedded_model_answers_cuts_off_and_overflows(tmp_path):
    requests = [
        question("What is the capital of France?", max_tokens=16),
        question("Tell me a long story.", max_tokens=3),
        question("word " * 9000),
    ]
    (capital, story, long), _ = call_all(tmp_path, MODELS, requests)
    assert "Paris" in capital.text and not capital.estimated
    assert (story.failure, story.completion_tokens) == ("truncated", 3) and story.text
    assert long.failure == "overflow"


@pytest.mark.real_model
def test_the_embedded_server_refuses_callers_without_its_key():
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        opener.open(f"{local_server(NAME).url}/chat/completions", data=b"{}")


@pytest.mark.real_model
def test_the_embedded_model_keeps_to_a_grammar_and_says_how_sure_it_is(tmp_path):
    odd = ['a "b" \\ c', "音楽"]
    requests = [
        question("The capital of France, in one word?", choices=["Paris", "Rome"], confidence=True),
        question("Anything.", choices=odd, max_tokens=1),
    ]
    (capital, other), _ = call_all(tmp_path, MODELS, requests)
    assert capital.text == "Paris" and 0.5 < capital.confidence < 1
    assert other.text in odd and other.failure is None
