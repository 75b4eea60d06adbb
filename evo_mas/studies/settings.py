"""The study file."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from evo_mas.config.models import BudgetSettings
from evo_mas.config.reading import read_toml, validated, with_folder
from evo_mas.config.task import path_as_text
from evo_mas.errors import InputError
from evo_mas.files import located
from evo_mas.spelling import suggest
from genomes.named import NAMED_TEAMS

StudySource: TypeAlias = str | PathLike[str] | Mapping[str, Any]
Tables = dict[str, Any]

MOST_SEEDS = 1000
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}")  # names become folders


def _seeds(value: object) -> object:
    return list(range(min(value, MOST_SEEDS + 1))) if type(value) is int else value


class Overlay(BaseModel):
    """Tables of a task file, laid over each task's own. They are checked once they have been merged."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: Any = None
    optimizer: Any = None
    judge: Any = None
    search: Tables = {}
    cepo: Tables = {}
    constraints: Tables = {}
    audit: Tables = {}

    @model_validator(mode="after")
    def _no_seed(self) -> Self:
        if "seed" in self.search:
            raise ValueError("cannot set search.seed; list the study's `seeds` at the top of the file")
        return self


class Transfer(BaseModel):
    """Teams from one task, scored on another task or another model without a new search."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: str
    target: str = ""
    model: Any = None
    variants: list[str] = []
    name: str = ""

    @property
    def task(self) -> str:
        return self.target or self.source


class StudySettings(Overlay):
    tasks: dict[str, Annotated[Any, BeforeValidator(path_as_text)]] = Field(min_length=1)
    teams: list[Annotated[str, BeforeValidator(path_as_text)]] = []
    searches: dict[str, Overlay] = {}
    transfers: list[Transfer] = []
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], BeforeValidator(_seeds)] = Field(
        [0], min_length=1, max_length=MOST_SEEDS
    )
    reference: str = ""
    reply_tokens: int | None = Field(None, gt=0)  # the usual length of a reply, to size the cells by
    ship: list[str] = []  # further files that the user's code reads on a worker
    budget: BudgetSettings = BudgetSettings()
    folder: Path = Field(default_factory=Path.cwd)

    @property
    def variants(self) -> list[str]:
        return [*map(team_name, self.teams), *self.searches]

    @property
    def reference_variant(self) -> str:
        return self.reference or self.variants[0]


def team_name(spec: str) -> str:
    return spec if spec in NAMED_TEAMS else as_name(Path(spec).stem)


def as_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.+-]+", "-", text).strip("-._+")[:100]


def load_study(source: StudySource) -> StudySettings:
    """From a study file, or from a dict with the same tables."""
    if isinstance(source, Mapping):
        return _checked(validated(StudySettings, source))
    path = Path(source).expanduser()
    with located(path):
        tables = read_toml(path)
        if "task" in tables:
            raise InputError(
                'this is a task file. A study file lists those, as in [tasks] mine = "task.toml"'
            )
        return _checked(validated(StudySettings, with_folder(tables, path, "study file")))


def check_names(kind: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if not _NAME.fullmatch(name):
            raise InputError(f"the {kind} name {name[:80]!r} may hold only letters, digits and . _ + -")
        if name.lower() in seen:  # some disks ignore case
            raise InputError(f"the {kind} name {name!r} is used twice")
        seen.add(name.lower())


def _checked(study: StudySettings) -> StudySettings:
    if not study.variants:
        raise InputError('there is nothing to compare: list `teams = ["zero-shot"]` or add [searches.NAME]')
    if study.budget.minutes:
        raise InputError("a study's [budget] is in tokens, calls or usd: minutes cannot be allotted to cells")
    if repeated := [seed for seed, count in Counter(study.seeds).items() if count > 1]:
        raise InputError(f"seeds lists {repeated[0]} twice")
    check_names("task", study.tasks)
    check_names("variant", study.variants)
    _check_known("reference", [study.reference_variant], study.variants)
    for transfer in study.transfers:
        _check_known("a transfer's task", [transfer.source, transfer.task], list(study.tasks))
        _check_known("a transfer's variant", transfer.variants, study.variants)
        if transfer.task == transfer.source and transfer.model is None:
            raise InputError(f"the transfer from {transfer.source} needs another `target` or a `model`")
    return study.model_copy(update={"folder": study.folder.resolve()})


def _check_known(what: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{what} {name[:80]!r} is not one of {', '.join(known)}.{suggest(name, known)}")
