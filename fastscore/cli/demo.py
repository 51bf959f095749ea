"""`fastscore demo`: four forecasters of the same simulated outcomes."""

import math
import shlex
import tempfile
import time
from pathlib import Path

import click

from fastscore.cli.evaluate import evaluate

# For each model: the share of the signal mu that it knows, its scale and its degrees of freedom.
_MODELS = {
    "ideal": (1.0, 1.0, math.inf),
    "blunt": (0.0, math.sqrt(2), math.inf),
    "narrow": (1.0, 0.6, math.inf),
    "student_t": (1.0, 1.0, 4.0),
}
_FILES_PER_MODEL = 4
_DAYS = 1000
_READING = """
Lower scores are better. The outcome is y ~ N(mu, 1), with mu ~ N(0, 1).
  ideal      N(mu, 1): a flat histogram and the best scores.
  blunt      N(0, variance 2): as flat, so calibrated, but it ignores mu and scores worse.
  narrow     N(mu, variance 0.36): too sure of itself, so outcomes pile up in the outer bins.
  student_t  mu + t with 4 degrees of freedom: its tails are too heavy, so the outer bins are low."""


@click.command()
@click.argument("directory", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--rows",
    default=1_000_000,
    type=click.IntRange(_FILES_PER_MODEL),
    show_default=True,
    help="Rows for each model.",
)
@click.pass_context
def demo(context: click.Context, directory: Path | None, rows: int) -> None:
    """Write a data set of four models' forecasts, and evaluate it.

    The data goes to DIRECTORY, which must be new or empty, or else to a new temporary folder.
    """
    directory = directory or Path(tempfile.mkdtemp(prefix="fastscore-demo-"))
    if directory.exists() and any(directory.iterdir()):
        raise click.ClickException(f"{directory} is not empty: name a new folder")
    click.echo(f"Writing {rows * len(_MODELS):,} forecasts to {directory}")
    _write_data(directory, rows)

    shared = [str(directory), "--forecast", "StudentT(df=df, loc=loc, scale=scale)", "--observed", "y"]
    arguments = [*shared, "--by", "model"]
    click.echo(
        f"Running this command, in which df = inf makes a forecast normal:\n\n"
        f"fastscore evaluate {shlex.join(arguments)}\n"
    )
    started = time.perf_counter()
    with evaluate.make_context("evaluate", arguments, parent=context) as inner:
        evaluate.invoke(inner)
    click.echo(_READING)
    click.echo(
        f"\nThat took {time.perf_counter() - started:.1f} s. A first run also compiles; later ones do not."
    )
    tested = ["--model", "model", "--time", "day", "--horizon", "1", "--key", "site"]
    click.echo(
        "For a web page with tests and plots, which needs the extra 'plot', run:\n\n"
        f"fastscore report {shlex.join([*shared, *tested, '--output', 'report.html'])}"
    )


def _write_data(directory: Path, rows: int) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    for part in range(_FILES_PER_MODEL):
        size = len(range(part, rows, _FILES_PER_MODEL))
        mu = random.standard_normal(size)
        y = mu + random.standard_normal(size)
        site, day = np.divmod(np.arange(part, rows, _FILES_PER_MODEL, dtype=np.int32), _DAYS)
        for model, (signal, scale, df) in _MODELS.items():
            columns = {
                "day": day,
                "site": site,
                "y": y,
                "loc": signal * mu + 0.0,
                "scale": np.full(size, scale),
                "df": np.full(size, df),
            }
            path = directory / f"model={model}" / f"part-{part}.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(pa.table(columns), path, use_dictionary=["day", "site", "scale", "df"])
