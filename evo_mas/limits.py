"""How much a task may hold. Each limit is checked before the memory behind it is taken."""

from evo_mas.errors import InputError

MB = 1_000_000

TASK_FILE_BYTES = 1 * MB  # also a prompt or schema file
DATA_FILE_BYTES = 100 * MB  # on disk, and again once unpacked
ROWS = 500_000
COLUMNS = 1_000
VALUES = 5_000_000  # cells of a table, or values of a JSON file
WORKBOOK_ELEMENTS = 3_000_000  # a cell takes two or three
NESTING = 32
ROW_CHARACTERS = 1_000_000
UNNESTED_CHARACTERS = 300_000_000  # of nested rows, each with the fields around it
LABELS = 500
IMAGE_BYTES = 20 * MB
IMAGE_PIXELS = 50_000_000
IMAGES_PER_ROW = 64
ALL_IMAGE_BYTES = 500 * MB


def check_limit(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"over the limit of {limit:,} {unit}")


def check_nesting(value: object) -> None:
    """Walks level by level, so that neither depth nor a cycle can exhaust the stack."""
    level = [value]
    for _ in range(NESTING + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else _items(parent))
            if isinstance(child, dict | list | tuple)
        ]
        if not level:
            return
        check_limit(len(level), VALUES, "values")
    raise too_deep()


def too_deep() -> InputError:
    return InputError(f"over the limit of {NESTING} levels of nesting")


def _items(value: object) -> list[object] | tuple[object, ...]:
    return value if isinstance(value, list | tuple) else ()
