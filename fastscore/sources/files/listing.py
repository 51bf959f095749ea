"""Find the files that paths, URIs, folders and globs stand for."""

import glob
import os
import posixpath
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from pyarrow.fs import FileInfo, FileType

from fastscore.sources.files.contents import DataFile, naming, version_of
from fastscore.sources.files.formats import format_of
from fastscore.sources.files.markers import DeltaRoot, Folders
from fastscore.sources.files.partitions import hive_keys, is_partition, partitions_of
from fastscore.system.locations import Location, PathOrUri, locate

Parts = tuple[str, ...]


def as_patterns(data: Any) -> list[PathOrUri] | None:
    """`data` as a list of paths, URIs and globs, if that is what it is."""
    listed = list(data) if isinstance(data, list | tuple) else [data]
    return listed if all(isinstance(item, str | os.PathLike) for item in listed) else None


def list_files(patterns: Sequence[PathOrUri], levels: Sequence[str] = ()) -> tuple[list[DataFile], Folders]:
    """Each data file once, in the order given and then by path; and what was learnt of their folders."""
    folders = Folders()
    roots: list[Location] = []
    found: dict[str, DataFile] = {}
    for given in map(locate, patterns):
        if roots and not given.filesystem.equals(roots[0].filesystem):
            raise ValueError(f"{given} lies on another filesystem than {roots[0]}: score each by itself")
        with naming(given):
            root, files = _search(given, folders, is_alone=len(patterns) == 1)
        if not files:
            raise FileNotFoundError(f"no Parquet, Arrow or CSV files in {given}")
        roots.append(root.absolute)
        for file in files:
            found.setdefault(file.location.absolute.path, file)

    top = above_partitions(posixpath.commonpath([root.path for root in roots]))
    named = _without_links({name_below(top, path): file for path, file in found.items()}, len(levels))
    partitions = partitions_of(list(named), levels)
    return [
        DataFile(file.location, file.format, name, partition, file.version, file.is_named)
        for (name, file), partition in zip(named.items(), partitions, strict=True)
    ], folders


def above_partitions(folder: str) -> str:
    # The folder site=7, given by itself, still holds the rows of site 7.
    while is_partition(posixpath.basename(folder)):
        folder = posixpath.dirname(folder)
    return folder


def name_below(root: str, path: str) -> str:
    return path[len(root) :].lstrip("/")


def _search(given: Location, folders: Folders, is_alone: bool) -> tuple[Location, list[DataFile]]:
    """The folder in which the search starts, and its data files, which have no names or partitions yet."""
    info = given.info()
    pattern: Parts = ()
    if info.type == FileType.File:
        root, candidates = given.parent, [(given, info)]
    elif info.type == FileType.Directory or glob.has_magic(given.path):
        root = given
        while info.type != FileType.Directory and glob.has_magic(root.path):
            root, pattern = root.parent, (root.name, *pattern)
        candidates = _below(root, pattern, folders)
        if is_alone and not pattern and "_delta_log" in folders.names(root):
            raise DeltaRoot(root)
    elif info.type == FileType.NotFound:
        raise FileNotFoundError(f"no such file or folder: {given}")
    else:
        raise ValueError(f"cannot read {given}: a pipe or device can be read only once; save it as a file")

    folders.check_plain((file.absolute for file, _ in candidates), root.absolute)
    files = []
    for file, listed in candidates:
        # *.txt names its files outright, whereas * would take in a README.
        is_named = file is given or PurePosixPath(file.path).suffix == PurePosixPath(given.path).suffix != ""
        if format := format_of(file, is_named and (file is given or bool(pattern))):
            files.append(DataFile(file, format, "", {}, version_of(file, listed), file is given))
    return root, files


def _below(root: Location, pattern: Parts, folders: Folders) -> list[tuple[Location, FileInfo | None]]:
    """The files that `pattern` selects, sorted by path. A store is listed once; a disk, only where needed."""
    if root.is_local:
        return [(file, None) for file in _walk(root, pattern, (), ())]
    infos = root.listing(recursive=True)
    folders.learn(root, (info.path for info in infos))
    by_parts = {tuple(name_below(root.path, info.path).split("/")): info for info in infos if info.is_file}
    return [
        (root.at(info.path), info) for parts, info in sorted(by_parts.items()) if _selects(pattern, parts)
    ]


def _walk(folder: Location, pattern: Parts, parts: Parts, ancestors: Parts) -> Iterator[Location]:
    """Arrow's listing would follow a link round in circles, and pass over one that leads nowhere."""
    if folder.identity in ancestors or not os.path.isdir(folder.path):
        return
    for entry in sorted(os.scandir(folder.path), key=lambda entry: entry.name):
        below = (*parts, entry.name)
        if not _selects(pattern, below, entry.is_dir()):
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, pattern, below, (*ancestors, folder.identity))
        elif entry.is_file():
            yield folder / entry.name
        elif entry.is_symlink() and not os.path.exists(entry):
            raise FileNotFoundError(f"{folder / entry.name} is a link to {os.readlink(entry)}, which is gone")


def _selects(pattern: Parts, parts: Parts, is_folder: bool = False) -> bool:
    """Whether a glob selects this file, or perhaps some in this folder. A folder stands for its files."""
    if not pattern:
        return not any(map(_is_hidden, parts))
    if not parts:
        return is_folder
    (wanted, *_), (name, *_) = pattern, parts
    if wanted == "**":
        deeper = not _is_hidden(name) and (
            len(pattern) == len(parts) == 1 or _selects(pattern, parts[1:], is_folder)
        )
        return deeper or (len(pattern) > 1 and _selects(pattern[1:], parts, is_folder))
    is_visible = not _is_hidden(name) or wanted[0] == name[0]
    return is_visible and fnmatchcase(name, wanted) and _selects(pattern[1:], parts[1:], is_folder)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and not is_partition(name))


def _without_links(files: dict[str, DataFile], levels: int) -> dict[str, DataFile]:
    """Where links lead to one file in several ways, only the way with the fewest links counts."""

    def links(name: str) -> int:
        path = PurePosixPath(files[name].location.path)
        return sum(map(os.path.islink, (path, *path.parents)))

    def partition(name: str) -> list[str]:
        folders = name.split("/")[:-1]
        return [*filter(is_partition, folders), *[one for one in folders if not is_partition(one)][:levels]]

    ways: dict[str, list[str]] = {}
    for name, file in files.items():
        ways.setdefault(file.location.identity, []).append(name)
    for names in ways.values():
        kept, *others = (
            sorted(names, key=lambda name: (-len(hive_keys(name)), links(name))) if names[1:] else names
        )
        for other in others:
            if not set(partition(other)).issubset(partition(kept)):
                raise ValueError(
                    f"{files[other].location} and {files[kept].location} are one file in two partitions, so "
                    "its rows may count once or twice: remove the link, or put a copy in its place"
                )
            del files[other]
    return files
