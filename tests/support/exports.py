"""Teams with each gene, and their files as an export writes them."""

from dataclasses import replace

from pydantic import BaseModel

from evo_mas.deploy.bulk import set_apart
from evo_mas.deploy.export_folder import ExportFolder
from evo_mas.deploy.views import views
from genomes.file import GenomeFile, render_genome_file
from genomes.genome import Agent, Condition, Genome, Lesson, WorkedExample
from genomes.interface import Decoding, TaskInterface
from genomes.retrieval import Pool
from tests.support.teams import INTERFACE, labelled

POOL = Pool(WorkedExample(row["text"], row["label"], f"row-{n}") for n, row in enumerate(labelled(8)))
LESSONS = (Lesson("An invoice is billing."), Lesson("A parcel is delivery."))
NEAREST = Genome.build([Agent("nearest", retrieve=3, no_call=True)])
TAUGHT = Genome.build([Agent("router", "Route it.\nBe brief.", lessons=LESSONS)])
# The model is asked only where the nearest rows leave a doubt.
CASCADE = Genome.build(
    [NEAREST.agents[0], Agent("router", "Route it.", retrieve=2, constrained=True, condition=Condition(0.9))],
    [(0, 1)],
)


class Order(BaseModel):
    title: str
    count: int


ORDERS = TaskInterface(fields=("text",), extractor="json", answer_schema=Order.model_json_schema())
EXTRACTOR = Genome.build([Agent("clerk", "Read the order.", constrained=True)])

TOOLS = '''
def look_up(order: str) -> str:
    """Says where an order is."""
    return f"{order} is at the depot"
'''


def save_export(folder, interface=INTERFACE, **teams):
    files = {}
    for name, genome in teams.items():
        file = GenomeFile(genome, interface, {"small": Decoding(0.25, 40)})
        file = replace(file, pool=POOL) if genome.needs_pool else file
        content = render_genome_file(set_apart(file, files))
        files |= {f"{name}.json": content, **views(name, file)}
    ExportFolder(folder).fill(files)
    return folder
