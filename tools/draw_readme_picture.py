"""Draw docs/pit-histograms.png from the demo's data: python tools/draw_readme_picture.py"""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import fastscore as fs
from fastscore.cli import main

with tempfile.TemporaryDirectory() as folder:
    main(["demo", folder, "--rows", "5000"])
    summary = fs.evaluate(folder, fs.StudentT(df="df", loc="loc", scale="scale"), "y", by="model")

figure = Figure(figsize=(10, 2.6), layout="constrained")
rows = summary.table.sort_by("crps").to_pylist()
for ax, row in zip(figure.subplots(1, len(rows), sharey=True), rows, strict=True):
    fs.plots.pit_histogram(summary, row["model"], ax=ax)
    ax.set_title(f"{row['model']}: CRPS {row['crps']:.3f}", loc="left")
    ax.set_ylim(0, 2.5)
    ax.label_outer()
figure.savefig(Path(__file__).resolve().parents[1] / "docs" / "pit-histograms.png", dpi=100)
