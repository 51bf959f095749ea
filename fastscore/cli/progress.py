"""A progress bar, shown only where standard error is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(description: str = "Scoring") -> Iterator[None]:
    """Follow every pass over local data that the enclosed code makes."""
    if not sys.stderr.isatty():
        yield
        return
    from rich import progress
    from rich.console import Console

    from fastscore.sources.progress import watching

    columns = (
        progress.TextColumn(description),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.completed:,} rows"),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(description, total=None)
        with watching(lambda done, total: bar.update(task, completed=done, total=total)):
            yield
