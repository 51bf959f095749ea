"""Which files a summary holds, so that a retried daily job cannot add its day twice."""

from typing import Any

from fastscore.calls.fingerprint import fingerprint
from fastscore.scoring.plan import Plan
from fastscore.sources.files.listing import as_patterns
from fastscore.sources.files.reader import Files
from fastscore.sources.local import LocalSource
from fastscore.sources.source import Source
from fastscore.system.locations import locate
from fastscore.tables.regions import Regions
from fastscore.where.parsing import parse_where

_DIGITS = 16


def ledger_of(source: Source, plan: Plan, shared: Any, model: str | None = None) -> frozenset[str]:
    """A digest of the job, the place and the content of each file that is read. Other data leaves none."""
    if not (isinstance(source, LocalSource) and isinstance(files := source.origin, Files)):
        return frozenset()
    where, truth = parse_where(shared["where"]), as_patterns(shared["truth"]) or ()
    settings = [plan.forecast, plan.observed, shared["weights"], [locate(one).identity for one in truth]]
    if model is not None or shared["regions"] is not None:
        settings += [model, Regions.of(shared["regions"])]
    job, condition = fingerprint([settings, parse_where(shared["truth_where"])]), fingerprint(where)[:_DIGITS]
    entries = []
    for file, contents, _ in files.opened:
        content = contents.fingerprint or (file.version and file.version[:2])
        entry = fingerprint([job, file.location.identity, content])[:_DIGITS]
        # A filter on partitions alone takes a file whole or not at all, so its wording does not matter.
        is_whole = all(
            n in file.partition and n not in contents.schema.names for n in (where.columns if where else ())
        )
        entries.append(entry if is_whole else f"{entry}/{condition}")
    return frozenset(entries)
