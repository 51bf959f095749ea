"""Which files a summary holds, so that a retried daily job cannot add its day twice."""

from typing import Any

from fastscore.calls.fingerprint import fingerprint
from fastscore.scoring.plan import Plan
from fastscore.sources.files.listing import as_patterns
from fastscore.sources.files.reader import Files
from fastscore.sources.local import LocalSource
from fastscore.sources.source import Source
from fastscore.system.locations import without_secrets
from fastscore.tables.regions import Regions
from fastscore.where.parsing import parse_where

_DIGITS = 16


def ledger_of(source: Source, plan: Plan, shared: Any, model: str | None = None) -> frozenset[str]:
    """A digest of the job, the place and the content of each file that is read. Other data leaves none."""
    if not (isinstance(source, LocalSource) and isinstance(files := source.origin, Files)):
        return frozenset()
    where, truth = parse_where(shared["where"]), as_patterns(shared["truth"]) or ()
    settings = [plan.forecast, plan.observed, shared["weights"], [*map(without_secrets, truth)]]
    if model is not None or shared["regions"] is not None:
        settings += [model, Regions.of(shared["regions"])]
    # A filter on partitions alone takes a file whole or not at all, so its wording does not matter.
    whole, filtered = (
        fingerprint([settings, parse_where(shared["truth_where"]), one]) for one in (None, where)
    )
    entries = []
    for file, contents, _ in files.opened:
        is_whole = where is None or all(
            n in file.partition and n not in contents.schema.names for n in where.columns
        )
        content = contents.fingerprint or (file.version and file.version[:2])
        entries.append(
            fingerprint([whole if is_whole else filtered, file.location.identity, content])[:_DIGITS]
        )
    return frozenset(entries)
