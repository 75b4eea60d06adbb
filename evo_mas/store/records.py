"""What a run writes down, so that its results open without running anything."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from evo_mas.usage import Usage
from genomes.genome import Genome, PromptSet
from genomes.interface import Decoding, TaskInterface
from genomes.trace import Outcome


class TeamRecord(BaseModel):
    """A candidate that met dev rows. Its figures are dev figures, and final only when `complete`."""

    id: str
    team: Genome | PromptSet
    parents: list[str] = []
    operator: str = "baseline"
    generation: int = 0
    accuracy: float  # the value of the task's objective
    tokens: float  # mean a question, as deployed
    usd: float = 0.0
    seconds: float = 0.0  # median on the critical path
    complexity: int
    rows: int
    complete: bool  # scored on every dev row
    rescored: bool = False  # the figures include a second sample, drawn after the search
    scores: list[float] = []  # by dev row, when complete
    unreadable: float = 0.0  # share of replies without a readable answer
    failures: dict[str, int] = {}  # by kind
    shortfall: float = 0.0  # how far it misses the task's floors
    shares: dict[str, float] = {}  # of the questions on which each agent ran
    p95_tokens: float | None = None
    p95_usd: float | None = None
    p95_seconds: float | None = None


class RowText(BaseModel):
    row: str  # its id
    question: str  # clipped
    gold: str


class LessonRecord(BaseModel):
    """A rule that the search proposed, and the evidence from train rows for it."""

    id: str
    text: str
    operator: str
    generation: int
    status: Literal["kept", "dropped"]
    rows: list[RowText] = []  # those that it was written from
    tested: int = 0  # rows that were run with and without it
    fixed: int = 0
    broken: int = 0


class Suspect(RowText):
    """A row that good teams all get wrong in the same way, so that its label may be at fault."""

    answer: str  # the one that they give


class MistakesRecord(BaseModel):
    """A few dev rows that a team on the front got wrong, with traces."""

    id: str
    outcomes: list[Outcome]


class ProposalRecord(BaseModel):
    index: int
    generation: int
    job: int | None = None  # format 1 only: its place in the order in which proposals were begun
    operator: str
    phase: str = ""  # CEPO: coordinator, executor or merge
    target: str = ""  # the agent, or "coordinator"
    parent: str = ""  # the team that it was made from and judged against
    child: str = ""
    text: str = ""  # the proposed prompt, if it was one
    parent_score: float | None = None
    score: float | None = None
    rows: int = 0
    decision: Literal["accepted", "dropped", "rejected"]  # dropped: lost on scores; rejected: never scored
    reason: str = ""
    tokens: int = 0  # work spent on proposing and judging it


class Outlook(BaseModel):
    """How the bill and the clock narrow a plan. It is recorded, so that a replay decides alike."""

    lost: Usage = Usage()  # billed without a reply, so far and to the end
    calls: float | None = None  # the work that there is time for


class Speed(BaseModel):
    """The point from which calls a second are measured."""

    calls: float
    seconds: float


class GenerationRecord(BaseModel):
    index: int
    phase: str = ""
    work: Usage  # so far
    front: list[str]
    selected: str  # the operating point, were the run to end here
    hypervolume: float
    best_accuracy: float
    mean_tokens: float
    mean_complexity: float
    control: dict[str, float] = {}  # the index, its parts and the rates
    injection: str = ""
    outlook: Outlook = Outlook()  # for the next generation


class RunRecord(BaseModel):
    format: int = 1  # of the release that began its last stage
    status: Literal["running", "paused", "finished"] = "running"
    reason: str = ""  # why it paused, or why the search ended
    mode: Literal["coevolve", "cepo"]
    settings: dict[str, Any]  # the task file's tables; never a key
    interface: TaskInterface
    models: dict[str, Decoding]  # the team's models; the first is the default
    data_hash: str
    splits: dict[str, list[str]]  # row ids of train, dev and audit
    inherited_rows: list[str] = []  # rows that shaped the teams this run started from
    set_aside: list[str] = []  # rows that the service always rejects
    versions: dict[str, str]
    baseline: str = ""
    front: list[str] = []  # complete teams that no other dominates, most accurate first
    selected: str = ""
    recommended: str = ""  # empty until the audit
    leaders: list[str] = []  # while it searches: the best teams so far, complete or not, the choice first
    suspects: list[Suspect] = []
    operators: dict[str, str] = {}  # what each of the search's operators does
    task_file: str = ""  # relative to the run's folder; empty for tables given in Python
    fdc: float | None = None
    warnings: list[str] = []

    @property
    def shaping_rows(self) -> frozenset[str]:
        """Those that have shaped its teams, and so cannot judge them."""
        return frozenset([*self.splits["train"], *self.splits["dev"], *self.inherited_rows])


class Plan(BaseModel):
    """The sizes that a budget buys."""

    model_config = ConfigDict(extra="allow")  # format 1 has further sizes, and opens whole

    dev_rows: int  # a team is complete on this many
    block: int  # the first block of a race; each later one doubles the rows
    initial: int
    generations: int | None


class BudgetChange(BaseModel):
    generation: int  # the first that it governs
    budget: dict[str, float | None]


class StageRecord(BaseModel):
    """One search and its audit. More budget, or a change, adds a stage that starts from the best teams."""

    index: int = 0
    phase: Literal["search", "choice", "done"] = Field(default="search", alias="stage")
    first_generation: int = 0
    first_proposal: int = 0
    spent_before: Usage = Usage()
    unplanned_before: Usage = Usage()  # the part of that which bought no search a reply
    changes: str = ""  # since the stage before, in words
    first_look: int = 0  # earlier looks at the audit split measured something else
    least_dev_rows: int = 0
    seeds: dict[str, int] = {}  # teams to start from, and the dev rows that each has met
    newcomers: dict[str, Genome | PromptSet] = {}  # those of them that have no record yet
    budgets: list[BudgetChange]
    generations: int | None = None  # the setting, as the stage began
    concurrency: int
    plan: Plan | None = None
    speed: Speed | None = None
    opening: Usage | None = None  # the work once the baseline and the seeds were measured
    outlook: Outlook = Outlook()  # for the first generation
    optimizer_failed: bool = False  # the run has paused once to say so
    # Set when the search ends, so that the choice and the audit can resume without it.
    contenders: dict[str, int] = {}
    work: Usage = Usage()
    cut_short: bool = False  # by time or the hard cap
    reason: str = ""

    def budget_at(self, generation: int) -> dict[str, float | None]:
        return [change for change in self.budgets if change.generation <= generation][-1].budget
