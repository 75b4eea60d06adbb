import json
import resource
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genomes.bounded_json import MAX_BYTES
from genomes.distance import distance
from genomes.document import json_schema
from genomes.file import (
    GenomeFile,
    check_fields,
    parse_genome_file,
    read_genome_file,
    render_genome_file,
)
from genomes.genome import Agent, Condition, Genome, GenomeError, Lesson, WorkedExample
from genomes.interface import Decoding, TaskInterface
from genomes.mermaid import mermaid

ROOT = Path(__file__).parents[2]
FIXTURE = ROOT / "tests/fixtures/genome-v1.json"
FIXTURE_2 = FIXTURE.with_name("genome-v2.json")
PAIR = [{"role": "solver"}, {"role": "checker"}]


def parse(**document):
    return parse_genome_file(json.dumps(document).encode())


def test_the_stored_file_opens_whole():
    file = read_genome_file(FIXTURE)
    stored = json.loads(FIXTURE.read_bytes())
    assert parse_genome_file(render_genome_file(file)) == file
    assert file.genome.id == stored["id"]
    assert file.genome.complexity == 7
    assert file.measured.audit.interval == (0.8, 0.91)
    assert file.models == {"small": Decoding(0.0, 16, {"top_p": 0.9}), "large": Decoding(None, 512)}


def test_the_stored_file_of_version_2_opens_whole_and_is_written_the_same():
    file = read_genome_file(FIXTURE_2)
    assert render_genome_file(file) == FIXTURE_2.read_bytes()
    jsonschema.validate(json.loads(FIXTURE_2.read_bytes()), json_schema())
    assert "-.->" in mermaid(file.genome) and "no model call" in mermaid(file.genome)


def test_only_version_1_has_a_cap_where_it_names_none():
    caps = [parse(version=n, agents=PAIR[:1], models={"m": {}}).models["m"].max_tokens for n in (1, 2)]
    assert caps == [2048, None]


def test_a_changed_lesson_or_prompt_line_changes_that_line_and_the_id():
    def lines(prompt, lesson):
        agent = Agent(
            "solver", f"First.\n{prompt}\nLast.", lessons=(Lesson(lesson, (lesson,)), Lesson("Kept."))
        )
        return set(render_genome_file(GenomeFile(Genome.build([agent]))).splitlines())

    assert len(lines("a", "b") - lines("c", "b")) == len(lines("a", "b") - lines("a", "c")) == 2


@pytest.mark.parametrize(
    ("genes", "cause"),
    [
        ({"no_call": True}, "must retrieve"),
        ({"condition": {}}, "no predecessor"),
        ({"stops_early": True}, "for a vote"),
        ({"template": [{"role": "user", "content": "x"}]}, "without content"),
        ({"lessons": [{"text": "x", "row": "y"}]}, "unknown key"),
        ({"prompt": ["a", 1]}, "prompt"),
    ],
)
def test_a_gene_that_cannot_work_is_named(genes, cause):
    with pytest.raises(GenomeError, match=cause):
        parse(agents=[{"role": "solver", **genes}])


def test_every_gene_changes_the_id_and_the_distance():
    genes = {"retrieve": 2, "constrained": True, "lists_labels": False, "lessons_shown": 1, "tools": ("t",)}
    genes |= {"lessons": (Lesson("Rule."),), "condition": Condition()}
    agents = [Agent("b"), *(Agent("b", **{gene: value}) for gene, value in genes.items())]
    teams = [Genome.build([Agent("a"), agent], [(0, 1)]) for agent in agents]
    assert len({team.id for team in teams}) == len(teams)
    assert all(distance(teams[0], team) > 0 for team in teams[1:])


def test_the_published_schema_is_current_and_fits_the_files():
    published = json.loads((ROOT / "docs/genome.schema.json").read_bytes())
    assert published == json_schema()
    jsonschema.validate(json.loads(FIXTURE.read_bytes()), published)
    jsonschema.validate({"agents": PAIR, "edges": [["solver", "checker"]]}, published)
    for wrong in ({"base_url": "x"}, {"models": {"m": {"api_key": "x"}}}, {"version": 3}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"agents": PAIR, **wrong}, published)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_a_windows_tool_is_the_same_team(encoding):
    text = FIXTURE.read_text("utf-8").replace("\n", "\r\n")
    assert parse_genome_file(text.encode(encoding)) == read_genome_file(FIXTURE)


def test_an_edited_team_loses_its_figures_but_not_its_rows():
    file = parse_genome_file(FIXTURE.read_bytes().replace(b"shop's mail", b"bank's mail"))
    assert file.measured is None
    assert len(file.provenance.rows) == 2


def test_a_hand_written_team_takes_the_tasks_interface():
    content = json.dumps({"agents": PAIR[::-1], "edges": [["solver", "checker"]]}).encode()
    file = parse_genome_file(content, TaskInterface("Add."))
    assert (file.genome.names, file.interface.description) == (("solver", "checker"), "Add.")


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"agents": PAIR, "edges": [["solver", "checker"], ["checker", "solver"]]}, "cycle: .*solver"),
        ({"agents": PAIR, "edges": [["solver", "cheker"]]}, "unknown agent 'cheker'"),
        ({"agents": PAIR}, "nobody reads any of: solver, checker"),
        ({"agents": [PAIR[0], *PAIR], "edges": [["solver", "checker"]]}, "two agents are called 'solver'"),
        ({"agents": [{"role": "a", "promt": ""}]}, "unknown key 'agents.0.promt'"),
        ({"agents": [{"role": "a", "vote": "no"}]}, "agents.0.vote"),
        ({"agents": [{"role": "a", "sees": ["body"]}], "interface": {}}, "'a' sees 'body'"),
        ({"agents": PAIR[:1], "models": {"m": {"max_tokens": 0}}}, "positive max_tokens"),
        ({"agents": PAIR[:1], "models": {"m": {"temperature": float("nan")}}}, "NaN"),
        ({"agents": []}, "agents"),
        ({"version": 3, "nodes": []}, "version 3 is newer .* upgrade"),
        ({"prompts": {"planner": "Plan."}}, "your own system"),
    ],
)
def test_a_mistake_is_named(document, cause):
    with pytest.raises(GenomeError, match=cause):
        parse(**document)


def test_a_repeated_key_is_not_silently_dropped():
    with pytest.raises(GenomeError, match="'prompt' appears twice"):
        parse_genome_file(b'{"agents": [{"role": "a", "prompt": "one", "prompt": "two"}]}')


ACCESS = [
    {"api_base": "SECRET"},
    {"provider": {"apiKey": "SECRET"}},
    {"extra_headers": {"x": "SECRET"}},
    {"tools": [{"server": "https://SECRET.invalid"}]},
    {"messages": "SECRET"},
]


@pytest.mark.parametrize("model", [{"base_url": "SECRET"}, *({"extra_body": body} for body in ACCESS)])
def test_a_file_with_an_endpoint_or_a_key_is_refused_without_repeating_it(model):
    with pytest.raises(GenomeError) as refusal:
        parse(agents=PAIR[:1], models={"m": model})
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("private", ACCESS)
def test_no_endpoint_or_key_is_written(private):
    kept = {"top_k": 5, "response_format": {"schema": {"properties": {"url": {}}}}}
    file = GenomeFile(Genome.build([Agent("a")]), models={"m": Decoding(extra_body=kept | private)})
    assert parse_genome_file(render_genome_file(file)).models["m"].extra_body == kept


def test_huge_and_deep_files_are_refused_under_memory_and_processor_caps(tmp_path):
    nested = b'{"agents":[{"role":"a"}],"models":{"m":{"extra_body":{"x":%s}}}}'
    contents = {
        "at most 64 levels": nested % (b"[" * 100 + b"]" * 100),
        "nests": b"[" * 400_000,
        "commas": b'{"agents":[' + b"{}," * 5_000_000 + b"{}]}",
        "unknown key": json.dumps({f"k{number}": 0 for number in range(90_000)}).encode(),
        "16 MiB": b"",
    }
    for cause, content in contents.items():
        (tmp_path / cause).write_bytes(content)
    with open(tmp_path / "16 MiB", "wb") as sparse:
        sparse.truncate(100 * MAX_BYTES)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    script = (
        "import sys; from genomes.file import *\n"
        "for path in sys.argv[1:]:\n"
        "    try: read_genome_file(path)\n"
        "    except GenomeError as error: print(str(error).removeprefix(path))"
    )
    paths = [str(tmp_path / cause) for cause in contents]
    done = subprocess.run(
        [sys.executable, "-c", script, *paths], preexec_fn=cap, capture_output=True, text=True
    )
    for cause, line in zip(contents, done.stdout.splitlines(), strict=True):
        assert cause in line


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def opens_or_is_refused(content):
    try:
        file = parse_genome_file(content)
        check_fields(file.genome, file.interface)  # a file with no interface is checked once it has one
    except GenomeError:
        return
    assert parse_genome_file(render_genome_file(file)) == file


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, 10_000), JSON)
def test_any_value_in_any_place_opens_or_is_refused(place, value):
    document = json.loads(FIXTURE.read_bytes())
    found = list(places(document))
    holder, key = found[place % len(found)]
    holder[key] = value
    opens_or_is_refused(json.dumps(document).encode())


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, 3000), st.integers(0, 30), st.binary(max_size=6))
def test_damaged_bytes_open_or_are_refused(start, length, patch):
    content = FIXTURE.read_bytes()
    opens_or_is_refused(content[:start] + patch + content[start + length :])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data())
def test_any_team_comes_back_the_same(data):
    agent = st.builds(
        Agent,
        st.sampled_from(["a", "a 1", "b"]),
        st.text(max_size=5),
        st.tuples() | st.tuples(st.builds(WorkedExample, st.text(max_size=5), st.text(max_size=5))),
    )
    agents = data.draw(st.lists(agent, min_size=1, max_size=6))
    last = len(agents) - 1
    edges = [(n, t) for n in range(last) for t in data.draw(st.sets(st.integers(n + 1, last), min_size=1))]
    file = GenomeFile(Genome.build(agents, edges))
    assert parse_genome_file(render_genome_file(file)) == file


def test_a_role_stays_text_in_the_diagram():
    genome = Genome.build([Agent('x"] <b>\nend'), Agent("vote", vote=True)], [(0, 1)])
    assert mermaid(genome).splitlines() == [
        "flowchart LR",
        '    a0["x#34;#93; #60;b#62;#10;end"]',
        '    a1{"vote"}',
        "    a0 --> a1",
        '    a1 --> answer(["answer"])',
    ]
