"""Regenerate the tables of docs/benchmarks.md by running the command that the page shows above each.

The commands read the runs that they have finished from the results folder, and make only the rest.
"""

import argparse
import re
import shlex
import subprocess
import sys
from pathlib import Path

from experiments.benchmark.files import ROOT, product_version

PAGE = ROOT / "docs" / "benchmarks.md"
DATA = "FOLDER"
_BLOCK = re.compile(
    r"^    python -m experiments\.([^\n]+)\n\n<!-- table -->\n(.*?)\n<!-- end -->", re.M | re.S
)


def tables_of(page: Path) -> dict[str, str]:
    """By command."""
    return dict(_BLOCK.findall(page.read_text(encoding="utf-8")))


def put_table(page: Path, command: str, table: str) -> None:
    text = page.read_text(encoding="utf-8")
    start, end = next(block.span(2) for block in _BLOCK.finditer(text) if block[1] == command)
    page.write_text(f"{text[:start]}{table}{text[end:]}", encoding="utf-8")


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the public data's folder")
    parser.add_argument("--only", nargs="*", help="these experiments; with no name, just list stale tables")
    parser.add_argument("--page", type=Path, default=PAGE)
    args = parser.parse_args(argv)
    names = {command: command.split()[0] for command in tables_of(args.page)}
    wanted = [command for command, name in names.items() if args.only is None or name in args.only]
    if unknown := set(args.only or ()) - set(names.values()):
        parser.error(f"the page has no table of {', '.join(sorted(unknown))}")
    if not args.data and any(DATA in command.split() for command in wanted):
        parser.error("some tables need the public data: give --data, or name the others with --only")
    stamp, commit = f"<!-- {product_version()} -->", output_of("git", "rev-parse", "--short", "HEAD")
    for command in wanted:
        words = [
            str(args.data.resolve()) if word == DATA else word
            for word in shlex.split(f"experiments.{command}")
        ]
        table = output_of(sys.executable, "-m", *words)
        put_table(args.page, command, f"{table}\n\nAt commit `{commit}`. {stamp}")
    for command, table in tables_of(args.page).items():
        if stamp not in table:
            print(f"Not measured on this version of the product: {command}")


if __name__ == "__main__":
    main()
