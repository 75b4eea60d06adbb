"""Parquet."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evo_mas import limits
from evo_mas.errors import InputError
from evo_mas.tasks.formats.memory import memory_rows


def parquet_rows(content: bytes) -> Iterator[dict[str, Any]]:
    try:
        metadata = pq.read_metadata(pa.BufferReader(content))
        _check_declared_size(metadata)
        # Kept as dictionaries, a long text that is repeated takes no memory until it has been counted.
        leaves = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=leaves)
        unpacked = 0
        for batch in file.iter_batches(batch_size=4096, use_threads=False):
            unpacked += sum(map(_unpacked_bytes, batch.columns))
            limits.check_limit(unpacked, limits.DATA_FILE_BYTES, "bytes once unpacked")
            yield from memory_rows(batch.to_pylist(maps_as_pydicts="strict"))
    except (pa.ArrowException, OSError, KeyError, UnicodeDecodeError) as error:
        raise InputError(f"this is not a readable Parquet file: {str(error)[:200]}") from None


def _check_declared_size(metadata: Any) -> None:
    limits.check_limit(metadata.num_rows, limits.ROWS, "rows")
    limits.check_limit(metadata.num_columns, limits.COLUMNS, "columns")
    chunks = [
        metadata.row_group(group).column(column)
        for group in range(metadata.num_row_groups)
        for column in range(metadata.num_columns)
    ]
    limits.check_limit(sum(chunk.num_values for chunk in chunks), limits.VALUES, "values")
    unpacked = sum(chunk.total_uncompressed_size for chunk in chunks)
    limits.check_limit(unpacked, limits.DATA_FILE_BYTES, "bytes once unpacked")


def _unpacked_bytes(array: Any, depth: int = 0) -> int:
    if depth > limits.NESTING:
        raise limits.too_deep()
    if isinstance(array, pa.DictionaryArray):
        return int(pc.sum(pc.take(pc.binary_length(array.dictionary), array.indices)).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return sum(_unpacked_bytes(child, depth + 1) for child in array.flatten())
    if pa.types.is_nested(array.type):
        return _unpacked_bytes(array.values, depth + 1)
    return int(array.nbytes)
