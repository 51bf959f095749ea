"""The columns that folders' names stand for."""

from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds

from fastscore.columns.folder_values import folder_values
from fastscore.columns.schemas import as_drawn

Partition = dict[str, pa.Scalar]


def is_partition(folder: str) -> bool:
    return "=" in folder[1:]


def hive_keys(name: str) -> list[str]:
    """The keys of the folders such as site=7 in a file's path."""
    return [unquote(folder.split("=", 1)[0]) for folder in name.split("/")[:-1] if is_partition(folder)]


def partitions_of(names: Sequence[str], levels: Sequence[str]) -> list[Partition]:
    """Each file's partition values. `levels` names the plain folders, outermost first."""
    spelt = [_spelt(name, levels) for name in names]
    typed: list[Partition] = [{} for _ in names]
    for key in dict.fromkeys(key for partition in spelt for key in partition):
        words = list(dict.fromkeys(partition[key] for partition in spelt if key in partition))
        values = folder_values(pa.array(words, pa.string()))
        columns = {key: values}
        if pa.types.is_floating(values.type) or values.null_count > words.count(None):
            columns[as_drawn(key)] = pa.array(words, pa.string())
        by_word = {word: {name: array[n] for name, array in columns.items()} for n, word in enumerate(words)}
        for partition, written in zip(typed, spelt, strict=True):
            partition.update(by_word[written[key]] if key in written else {})
    return typed


def _spelt(name: str, levels: Sequence[str]) -> dict[str, str | None]:
    folders = name.split("/")[:-1]
    plain = [folder for folder in folders if not is_partition(folder)]
    if len(plain) < len(levels):
        raise ValueError(
            f"partitions= names {len(levels)} levels of folders, but {name} lies in {len(plain)}"
        )
    values: dict[str, str | None] = dict(zip(levels, plain, strict=False))
    return values | {
        key: value for folder in folders if is_partition(folder) for key, value in [_parsed(folder)]
    }


@lru_cache(maxsize=4096)
def _parsed(folder: str) -> tuple[str, str | None]:
    """Always as text: Arrow's own guess would make 007 and 7 one value."""
    (key,) = hive_keys(f"{folder}/")
    partitioning = ds.partitioning(pa.schema([(key, pa.string())]), flavor="hive")
    return key, ds.get_partition_keys(partitioning.parse(f"{folder}/")).get(key)
