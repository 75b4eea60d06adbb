from pathlib import Path

import pytest

from evo_mas.studies.cells import layered_config
from evo_mas.studies.settings import Overlay, load_study, team_name
from genomes.named import NAMED_TEAMS

FILES = sorted((Path(__file__).parents[2] / "experiments/studies").glob("*.toml"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_study_file_holds_valid_settings_for_every_cell(file):
    study = load_study(file)
    assert set(map(team_name, study.teams)) <= set(NAMED_TEAMS)
    for task in study.tasks:
        configs = [layered_config(study, task, layer) for layer in study.searches.values() or [Overlay()]]
        assert len({repr((config.search, config.cepo)) for config in configs}) == len(configs)
