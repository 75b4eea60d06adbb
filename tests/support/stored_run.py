"""Makes the stored-run fixtures, against the simulated service: python -m tests.support.stored_run

Run it only for a new format version. The fixtures of released formats stay, to prove that they still open.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from evo_mas.database import DATABASE_FILE, FORMAT_VERSION
from tests.support.runs import Trial

FIXTURES = Path(__file__).parents[1] / "fixtures"


def main():
    for mode in ("coevolve", "cepo"):
        target = FIXTURES / f"run-v{FORMAT_VERSION}-{mode}"
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir()
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(Path(folder), mode)
            trial.configure(budget={"calls": 150})
            run = trial.run()
            with closing(sqlite3.connect(run.folder / DATABASE_FILE)) as store:
                store.execute("VACUUM INTO ?", [str(target / DATABASE_FILE)])
        (target / "summary.json").write_text(json.dumps(run.summary(), indent=1) + "\n")


if __name__ == "__main__":
    main()
