"""Find the files that paths, folders and globs stand for, and the partitions that they lie in."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from fastscore.sources.formats import CSV, Format, format_by_content, format_by_name
from fastscore.sources.source import is_instance

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


@dataclass(frozen=True)
class Found:
    path: str
    format: Format
    name: str  # the path below the data set's root
    partition: dict[str, pa.Scalar]


def find_files(patterns: Sequence[str | os.PathLike[str]]) -> list[Found]:
    """Each data file once, in the order given and then by path."""
    files: dict[str, tuple[Path, Format]] = {}
    roots = []
    for pattern in patterns:
        given = Path(pattern).expanduser()
        is_glob = not given.exists() and glob.has_magic(str(given))
        root = _fixed_part(given) if is_glob else given if given.is_dir() else given.parent
        matches = list(_matches(given, root) if is_glob else _named(given))
        if not matches:
            raise FileNotFoundError(f"no Parquet, Arrow or CSV files in {pattern}")
        for path, format in matches:
            files.setdefault(os.path.abspath(path), (path, format))
        roots.append(os.path.abspath(root))

    top = _above_partitions(PurePath(os.path.commonpath(roots)))
    names = [Path(os.path.abspath(path)).relative_to(top) for path, _ in files.values()]
    partitions = _typed([_partition(name) for name in names])
    return [
        Found(str(path), format, name.as_posix(), partition)
        for (path, format), name, partition in zip(files.values(), names, partitions, strict=True)
    ]


def as_patterns(data: Any) -> list[str | os.PathLike[str]] | None:
    """`data` as a list of paths and globs, if that is what it is."""
    listed = list(data) if isinstance(data, list | tuple) else [data]
    return listed if all(isinstance(item, str | os.PathLike) for item in listed) else None


def check_apart(directory: Path, data: Any) -> None:
    """Refuse an output folder that holds `data`, or that a search for `data` would look into."""
    if is_instance(data, "pyarrow.dataset", "FileSystemDataset") and data.files:
        data = [dataset_root(data.files)] if len(data.files) > 1 else data.files
    for pattern in as_patterns(data) or ():
        for spell in (os.path.realpath, os.path.abspath):
            parts = Path(spell(os.path.expanduser(pattern))).parts
            parts = parts[: parts.index("**")] if "**" in parts else parts
            pairs = zip(Path(spell(directory)).parts, parts, strict=False)
            if all(ours == theirs or fnmatch(ours, theirs) for ours, theirs in pairs):
                raise ValueError(
                    f"the output {directory} overlaps the input {pattern}: use a separate folder"
                )


def dataset_root(paths: Sequence[str]) -> PurePath:
    """The folder that holds all of these files and all of their partition folders."""
    return _above_partitions(PurePath(os.path.commonpath([os.path.dirname(path) for path in paths])))


def _above_partitions(folder: PurePath) -> PurePath:
    # The folder site=7, given by itself, still holds the rows of site 7.
    while _is_partition(folder.name):
        folder = folder.parent
    return folder


def _fixed_part(pattern: Path) -> Path:
    return next(parent for parent in pattern.parents if not glob.has_magic(str(parent)))


def _named(path: Path) -> Iterator[tuple[Path, Format]]:
    if path.is_dir():
        yield from _walk(path, ())
    elif not path.exists():
        hint = "; for remote files, pass a pyarrow Dataset" if path.parts[0].endswith(":") else ""
        raise FileNotFoundError(f"no such file or folder: {path}{hint}")
    elif not path.is_file():
        raise ValueError(f"cannot read {path}: a pipe or device can be read only once; save it as a file")
    else:
        yield path, format_by_name(str(path)) or format_by_content(str(path)) or CSV


def _matches(pattern: Path, root: Path) -> Iterator[tuple[Path, Format]]:
    for path in sorted(map(Path, glob.glob(str(pattern), recursive=True))):
        below = path.relative_to(root).parts
        if not any(_is_hidden(name) and not _asks_for(pattern, name) for name in below):
            # *.txt names its files outright, whereas * would take in a README.
            is_named = path.is_file() and path.suffix != "" and path.suffix == pattern.suffix
            yield from _named(path) if is_named else _walk(path, ())


def _asks_for(pattern: Path, name: str) -> bool:
    return any(part[0] == name[0] and Path(name).match(part) for part in pattern.parts)


def _walk(path: Path, ancestors: tuple[Path, ...]) -> Iterator[tuple[Path, Format]]:
    """The data files at or below `path`. Other files, such as a README, are passed over."""
    if path.is_dir():
        real = path.resolve()
        if real not in ancestors:  # a link may lead back up
            if (path / "_delta_log").is_dir():
                raise ValueError(f"{path} is a Delta table, whose files include deleted rows: pass its rows")
            for child in sorted(path.iterdir()):
                if not _is_hidden(child.name):
                    yield from _walk(child, (*ancestors, real))
    elif format := format_by_name(str(path)):
        yield path, format
    elif not path.suffix and path.is_file() and (format := format_by_content(str(path))):
        yield path, format  # Hive writes its files without a suffix


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and not _is_partition(name))


def _is_partition(folder: str) -> bool:
    return "=" in folder[1:]


def _partition(name: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in name.parts[:-1] if _is_partition(folder))
    return {unquote(key): None if value == _NULL_PARTITION else unquote(value) for key, value in pairs}


def _typed(partitions: list[dict[str, str | None]]) -> list[dict[str, pa.Scalar]]:
    """A key is an integer if all of its values round-trip as such, so that 007 and 7 stay apart."""
    text_keys = {
        key
        for partition in partitions
        for key, value in partition.items()
        if value is not None and not (_PLAIN_INTEGER.fullmatch(value) and -(2**63) <= int(value) < 2**63)
    }
    return [
        {
            key: pa.scalar(value, pa.string()).cast(pa.string() if key in text_keys else pa.int64())
            for key, value in partition.items()
        }
        for partition in partitions
    ]
