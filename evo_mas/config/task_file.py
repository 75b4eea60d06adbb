"""The task file, checked as a whole."""

from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from evo_mas.config.audit import AuditSettings
from evo_mas.config.cepo import CepoSettings
from evo_mas.config.constraints import ConstraintSettings
from evo_mas.config.diagnose import DiagnoseSettings
from evo_mas.config.models import JUDGE, LOCAL_PREFIX, OPTIMIZER, BudgetSettings, ModelSettings
from evo_mas.config.prices import with_prices
from evo_mas.config.reading import read_toml, validated, with_folder
from evo_mas.config.search import SearchSettings
from evo_mas.config.task import TaskSettings
from evo_mas.config.tracking import TrackingSettings
from evo_mas.files import located

_OF_THE_ENDPOINT = ("base_url", "api_key_env", "headers_env", "query", "extra_body", "prices")
_ROOM_TO_WRITE = 1024  # tokens; a cap that suits a one-word answer would cut off every prompt and verdict
_LOCAL_ROOM_TO_WRITE = 512  # a small model often rambles to the cap, and slowly
# Fields of extra_body that shape the team's answers, and would mangle a rewrite or a verdict.
_OF_THE_ANSWER = {
    *("stop", "stop_token_ids", "logit_bias", "tools", "tool_choice", "response_format"),
    *("grammar", "json_schema", "structured_outputs"),  # llama.cpp's and vLLM's own constraints
    *("guided_choice", "guided_grammar", "guided_json", "guided_regex"),
}


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    task: TaskSettings
    model: list[ModelSettings] = Field(
        min_length=1, description="The team's models; the first is the default."
    )
    optimizer: ModelSettings = Field(description="The model that rewrites prompts; by default the first.")
    judge: ModelSettings = Field(description="The model that grades replies; by default the first.")
    search: SearchSettings = Field(default_factory=SearchSettings.model_construct)
    cepo: CepoSettings = Field(default_factory=CepoSettings.model_construct)
    constraints: ConstraintSettings = Field(default_factory=ConstraintSettings.model_construct)
    audit: AuditSettings = Field(default_factory=AuditSettings)
    diagnose: DiagnoseSettings = Field(default_factory=DiagnoseSettings)
    budget: BudgetSettings = Field(default_factory=BudgetSettings.model_construct)
    tracking: TrackingSettings = Field(default_factory=TrackingSettings)
    folder: Path = Field(default_factory=Path.cwd)  # file names in the settings are relative to this

    @property
    def models(self) -> dict[str, ModelSettings]:
        return {model.name: model for model in self.model} | {OPTIMIZER: self.optimizer, JUDGE: self.judge}

    @property
    def noisy(self) -> bool:
        """Whether asking again can give another reply."""
        return any(model.decoding.temperature != 0 for model in self.model)

    @model_validator(mode="before")
    @classmethod
    def _fill_from_first_model(cls, tables: Any) -> Any:
        if not isinstance(tables, Mapping) or not tables.get("model"):
            return tables
        given = tables["model"]
        models = [_table(model) for model in (given if isinstance(given, list | tuple) else [given])]
        helpers = {
            name: _inherit(_table(tables.get(name) or {}), models[0]) for name in ("optimizer", "judge")
        }
        return {**tables, "model": models, **helpers}

    @field_validator("model")
    @classmethod
    def _distinct_names(cls, models: list[ModelSettings]) -> list[ModelSettings]:
        name, count = Counter(model.name for model in models).most_common(1)[0]
        if count > 1:
            raise ValueError(f"names {name!r} twice. For replicas of one model, give base_url a list.")
        return models


def load_config(source: str | PathLike[str] | Mapping[str, Any] | Config, *, priced: bool = True) -> Config:
    """From a task file, or from a dict with the same tables. `priced` looks up the prices that it lacks."""
    config = _read(source)
    if not priced:
        return config
    helpers = {"optimizer": with_prices(config.optimizer), "judge": with_prices(config.judge)}
    return config.model_copy(update={"model": list(map(with_prices, config.model)), **helpers})


def _read(source: str | PathLike[str] | Mapping[str, Any] | Config) -> Config:
    if isinstance(source, Config):
        return source
    if isinstance(source, Mapping):
        return validated(Config, source)
    path = Path(source).expanduser()
    with located(path):
        return validated(Config, with_folder(read_toml(path), path, "task file"))


def _table(model: Any) -> Any:
    if isinstance(model, ModelSettings):
        return model.model_dump(exclude_unset=True)
    return {"name": model} if isinstance(model, str) else model


def _inherit(own: Any, first: Any) -> Any:
    """What belongs to an endpoint, keys above all, is not passed to another; nor a price to another model."""
    if not isinstance(own, Mapping) or not isinstance(first, Mapping):
        return own
    inherited = dict(first)
    if _endpoint({**first, **own}) != _endpoint(first):
        inherited = {key: value for key, value in first.items() if key not in _OF_THE_ENDPOINT}
    if own.get("name", first.get("name")) != first.get("name"):
        inherited.pop("prices", None)
    if isinstance(cap := inherited.get("max_tokens"), int) and 0 < cap < _ROOM_TO_WRITE:
        inherited["max_tokens"] = _ROOM_TO_WRITE
    if isinstance(extra := inherited.get("extra_body"), Mapping):
        inherited["extra_body"] = {key: value for key, value in extra.items() if key not in _OF_THE_ANSWER}
    if _endpoint({**first, **own}) == "local" and inherited.get("max_tokens") is None:
        inherited["max_tokens"] = _LOCAL_ROOM_TO_WRITE
    return {**inherited, **own}


def _endpoint(model: Mapping[str, Any]) -> object:
    if str(model.get("name")).startswith(LOCAL_PREFIX):
        return "local"
    urls = model.get("base_url") or []
    return {str(url).rstrip("/") for url in (urls if isinstance(urls, list | tuple) else [urls])}
