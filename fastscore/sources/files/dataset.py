"""pyarrow Datasets. Their files are read here where that can be done: Arrow's scanner reads far ahead."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.dataset as ds

from fastscore.columns.types import value_type
from fastscore.sources.files.contents import DataFile, Format, Version, naming
from fastscore.sources.files.listing import above_partitions, name_below
from fastscore.sources.files.markers import Folders
from fastscore.sources.files.reader import FileOptions, Files
from fastscore.sources.frames.lazy_dataset import lazy_dataset
from fastscore.sources.reader import Reader, Restore, Stream
from fastscore.system.locations import Location

_FORMATS: dict[type, Format] = {ds.ParquetFileFormat: "parquet", ds.IpcFileFormat: "ipc"}


def read_dataset(dataset: ds.Dataset, options: FileOptions, restore: Restore = lazy_dataset) -> Reader:
    folders, versions = Folders(), {}
    for part in _parts(dataset):
        if not _is_made_by_delta(part):
            root = dataset_root(part)
            locations = [root.at(path).absolute for path in part.files]
            with naming(root):
                versions = dict(zip(part.files, folders.versions(locations), strict=True))
            folders.check_plain(locations, root)
    if not (files := _whole_files(dataset, versions)):

        def scan(columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
            return dataset.to_batches(columns=list(columns), fragment_readahead=1)

        return Stream(dataset.schema, scan, restore)
    reader = Files((files, folders), options, declared=dataset.schema)
    reader.restore = restore
    return reader


def dataset_root(dataset: ds.FileSystemDataset) -> Location:
    """The folder that holds all of its files, and all of their partition folders."""
    files = [Location(dataset.filesystem, path).absolute for path in dataset.files]
    return files[0].at(above_partitions(posixpath.commonpath([file.parent.path for file in files])))


def _parts(dataset: ds.Dataset) -> Iterator[ds.FileSystemDataset]:
    if isinstance(dataset, ds.UnionDataset):
        yield from (part for child in dataset.children for part in _parts(child))
    elif isinstance(dataset, ds.FileSystemDataset) and dataset.files and dataset.filesystem is not None:
        yield dataset


def _is_made_by_delta(dataset: ds.FileSystemDataset) -> bool:
    """deltalake names the current files below the table's root. Arrow's search notes a partitioning."""
    return dataset.partitioning is None and dataset.filesystem.type_name.startswith(("py::", "subtree"))


def _whole_files(dataset: ds.Dataset, versions: Mapping[str, Version]) -> list[DataFile]:
    """Its files, or none if it is anything other than all the rows of Parquet or IPC files."""
    if [*_parts(dataset)] != [dataset] or (format := _FORMATS.get(type(dataset.format))) is None:
        return []
    try:
        fragments = list(dataset.get_fragments())
    except ValueError:  # the data set carries a filter
        return []
    # Only a data set that was put together by hand can hold parts of files.
    by_hand = format == "parquet" and dataset.partitioning is None and not _is_made_by_delta(dataset)
    if by_hand and any(part.num_row_groups != part.metadata.num_row_groups for part in fragments):
        return []
    root, types = dataset_root(dataset), {field.name: value_type(field.type) for field in dataset.schema}
    files = []
    for fragment in fragments:
        keys = ds.get_partition_keys(fragment.partition_expression)
        partition = {key: pa.scalar(value, types[key]) for key, value in keys.items() if key in types}
        location = root.at(fragment.path)
        name, version = name_below(root.path, location.absolute.path), versions.get(fragment.path)
        files.append(DataFile(location, format, name, partition, version))
    return files
