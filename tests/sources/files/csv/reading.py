import pyarrow as pa
from pyarrow.fs import LocalFileSystem

from fastscore.sources.files.csv.file import open_csv
from fastscore.sources.files.csv.roles import ColumnRoles


def read(folder, *contents, name="table.csv", numbers=("mu", "y"), **roles):
    """Save each of `contents` as a file, and read all the columns of all of them."""
    paths = [folder / f"{index or ''}{name}" for index in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    files = open_csv([str(path) for path in paths], LocalFileSystem(), ColumnRoles(numbers=numbers, **roles))
    schema = files[0].schema
    stretches = [stretch for file in files for stretch in file.stretches(schema.names, ())]
    return pa.Table.from_batches([batch for _, read in stretches for batch in read()], schema)
