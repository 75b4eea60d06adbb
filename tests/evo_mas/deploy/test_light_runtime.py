"""An export answers with its requirements.txt and nothing else."""

import json
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, packages_distributions, requires

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from evo_mas.deploy.requirements import requirements
from genomes.file import GenomeFile
from tests.support.exports import CASCADE, EXTRACTOR, ORDERS, save_export
from tests.support.teams import save_task

SCRIPT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[4:]))  # importing one of these now fails
import evo_mas
print(evo_mas.ask(sys.argv[1], "zzz", task=sys.argv[3]).answer)
print(evo_mas.ask(sys.argv[2], "Two lamps").parsed["count"])
from evo_mas.tasks.metrics.extract import EXTRACTORS, TaskInterface, extract_answer
for extractor in EXTRACTORS:
    extract_answer("Answer: 1/2", TaskInterface(extractor=extractor, labels=("a", "b")))
print(*[name for name in sys.modules if name.startswith(("evo_mas.search", "evo_mas.runs", "operators"))])
"""


def with_dependencies(lines):
    found, waiting = set(), [Requirement(line) for line in lines]
    while waiting:
        needed = waiting.pop()
        for extra in ("", *needed.extras):
            if (key := (canonicalize_name(needed.name), extra)) in found:
                continue
            found.add(key)
            try:
                more = map(Requirement, requires(needed.name) or [])
            except PackageNotFoundError:
                continue
            waiting += [each for each in more if not each.marker or each.marker.evaluate({"extra": extra})]
    return {name for name, _ in found}


def test_retrieval_conditions_and_a_schema_import_nothing_else(tmp_path, endpoint):
    order = json.dumps({"title": "lamp", "count": 2})
    endpoint.script = lambda body: order if "lamps" in str(body) else "billing"
    allowed = {"evo-mas", *with_dependencies(requirements([GenomeFile(CASCADE)]).decode().splitlines()[1:])}
    absent = [
        module
        for module, owners in packages_distributions().items()
        if allowed.isdisjoint(map(canonicalize_name, owners)) and module.isidentifier()
    ]
    assert {"scipy", "pymoo", "networkx", "pandas", "PIL", "chardet"} <= set(absent)
    exports = save_export(tmp_path / "a", team=CASCADE), save_export(tmp_path / "b", ORDERS, team=EXTRACTOR)
    arguments = [*exports, save_task(tmp_path, endpoint.url, rows=4), *absent]
    done = subprocess.run([sys.executable, "-c", SCRIPT, *arguments], capture_output=True, text=True)
    assert done.stdout.split() == ["billing", "2"], done.stderr
