"""Delta and Iceberg tables. Only their own libraries know which rows are current."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from fastscore.sources.files.dataset import read_dataset
from fastscore.sources.files.reader import FileOptions
from fastscore.sources.reader import Reader, Stream, as_table
from fastscore.system.locations import Location

# For each kind of Arrow filesystem, deltalake's names for its settings.
_STORAGE_OPTIONS = {
    "s3": {
        "access_key": "aws_access_key_id",
        "secret_key": "aws_secret_access_key",
        "session_token": "aws_session_token",
        "region": "aws_region",
        "anonymous": "aws_skip_signature",
    },
    "abfs": {
        "account_name": "azure_storage_account_name",
        "account_key": "azure_storage_account_key",
        "sas_token": "azure_storage_sas_token",
    },
}


def read_delta_at(root: Location, options: FileOptions) -> Reader:
    try:
        import deltalake
    except ImportError:
        raise ImportError(f"{root} is a Delta table: pip install 'fastscore-engine[delta]'") from None
    try:
        table = deltalake.DeltaTable(str(root), storage_options=_storage_options(root))
    except deltalake.exceptions.DeltaError as error:
        raise ValueError(f"cannot read the Delta table {root}: {error}") from None
    return read_delta(table, options)


def read_delta(table: Any, options: FileOptions) -> Reader:
    from deltalake.exceptions import DeltaProtocolError

    try:
        return read_dataset(table.to_pyarrow_dataset(), options, as_table)
    except DeltaProtocolError as error:  # deleted rows or renamed columns, which no Dataset can express
        if not hasattr(table, "scan"):
            raise ValueError(f"this deltalake cannot read the table, so upgrade it: {error}") from None

    def scan(columns: Sequence[str] | None) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_stream(table.scan(columns=columns and list(columns)))

    return Stream(scan(None).schema, scan)


def read_iceberg(table: Any) -> Reader:
    snapshot = table.current_snapshot()
    schema = table.scan().to_arrow_batch_reader().schema

    def scan(columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        batches = table.scan(selected_fields=tuple(columns)).to_arrow_batch_reader()
        if table.current_snapshot() != snapshot:
            raise ValueError(f"the Iceberg table {table.name()} changed while it was being read")
        return (batch.select(columns) for batch in batches)

    return Stream(schema, scan)


def _storage_options(root: Location) -> dict[str, str]:
    """The endpoint and keys that a URI gave, so that deltalake looks nowhere else."""
    if not (names := _STORAGE_OPTIONS.get(root.filesystem.type_name)):
        return {}
    _, (settings,) = root.filesystem.__reduce__()
    options = {theirs: str(settings[ours]) for ours, theirs in names.items() if settings.get(ours)}
    if endpoint := settings.get("endpoint_override"):
        url = endpoint if "://" in endpoint else f"{settings['scheme']}://{endpoint}"
        options |= {"aws_endpoint_url": url, "aws_allow_http": str(url.startswith("http:")).lower()}
    return options
