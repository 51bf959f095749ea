"""What else lies in the folders of a data set. Some files mark a table format, or a job that was killed."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress

from fastscore.sources.files.contents import Version, version_of
from fastscore.sources.files.partitions import is_partition
from fastscore.system.locations import Location

FINISHED = "_SUCCESS"

_FEW_FILES = 2  # about more, a store is asked with one listing
_TABLE_FORMATS = {
    "_delta_log": ("a Delta table", "its root, or a deltalake.DeltaTable"),
    ".hoodie": ("a Hudi table", "a Spark frame of its rows"),
    ".hoodie_partition_metadata": ("a Hudi table", "a Spark frame of its rows"),
    "_spark_metadata": ("a Spark streaming sink", "spark.read.parquet of its root"),
}
_ICEBERG = ("an Iceberg table", "a pyiceberg Table, from its catalog")


class DeltaRoot(ValueError):
    """The one path that was given is a Delta table, which its library must read."""

    def __init__(self, location: Location) -> None:
        self.location = location


class Folders:
    """The names in each folder of one filesystem, asked for at most once."""

    def __init__(self) -> None:
        self._names: dict[str, Set[str]] = {}

    def learn(self, root: Location, paths: Iterable[str]) -> None:
        """Take in all that lies below `root`."""
        names: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            while len(path) > len(root.path):
                path, _, name = path.rpartition("/")
                names[path].add(name)
        self._names.update(names)

    def names(self, folder: Location) -> Set[str]:
        if folder.path not in self._names:
            self._names[folder.path] = set()
            with suppress(OSError):  # the caller may be allowed to list only what lies below
                listed = (
                    os.listdir(folder.path) if folder.is_local else (i.base_name for i in folder.listing())
                )
                self._names[folder.path] = set(listed)
        return self._names[folder.path]

    def versions(self, files: Sequence[Location]) -> list[Version]:
        """As they are now, in as few requests as can be."""
        if len(files) <= _FEW_FILES or files[0].is_local:
            return list(map(version_of, files))
        root = files[0].at(posixpath.commonpath([file.parent.path for file in files]))
        infos = {info.path: info for info in root.listing(recursive=True)} if root.path else {}
        self.learn(root, infos)
        return [version_of(file, infos.get(file.path)) for file in files]

    def check_plain(self, files: Iterable[Location], root: Location) -> None:
        """Refuse files at or below `root` that belong to a table format, or to an unfinished Spark job."""
        seen: set[str] = set()
        for file in files:
            for folder in (file.parent, file.at(file.identity).parent):
                while folder.path not in seen:
                    seen.add(folder.path)
                    self._check(folder)
                    # Partitions, Iceberg's "data" and Delta's random prefixes lie below a table's root.
                    is_inner = is_partition(folder.name) or folder.name == "data" or len(folder.name) == 2
                    if folder.parent.path and (is_inner or folder.path.startswith(f"{root.path}/")):
                        folder = folder.parent

    def _check(self, folder: Location) -> None:
        names = self.names(folder)
        found = next((kind for marker, kind in _TABLE_FORMATS.items() if marker in names), None)
        if "metadata" in names and any(".metadata.json" in name for name in self.names(folder / "metadata")):
            found = found or _ICEBERG
        if found:
            raise ValueError(f"{folder} is {found[0]}, whose files include stale rows: pass {found[1]}")
        if "_temporary" in names and FINISHED not in names:
            raise unfinished(folder)


def unfinished(folder: Location) -> ValueError:
    return ValueError(
        f"{folder} lacks {FINISHED}, so the job that writes it is still running or was stopped: finish that "
        f"job. To take the files as they are, name each one, or create {FINISHED}"
    )
