"""Draw docs/scorecard.png from two invented weather models: python tools/draw_readme_picture.py"""

from pathlib import Path

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

import fastscore as fs

# The share by which the learned model's errors are smaller at the start. It falls with the lead.
GAINS = {"geopotential": 0.13, "temperature": 0.09, "wind": 0.04}
DAYS, LEADS, LATITUDES = 365, 10, np.linspace(-15, 65, 17)

variable, day, lead, place = np.indices((len(GAINS), DAYS, LEADS, len(LATITUDES))).reshape(4, -1)
latitude = LATITUDES[place]
gain = np.array(list(GAINS.values()))[variable] + 0.03 * (latitude < 20) - 0.013 * lead
shared, physics, learned = np.random.default_rng(0).standard_normal((3, len(day)))
cases = pa.table(
    {
        "variable": np.array(list(GAINS))[variable],
        "day": day,
        "lead (days)": lead + 1,
        "latitude": latitude,
        "analysis": np.zeros(len(day)),
        "physics": 0.9 * shared + 0.45 * physics,
        "learned": (0.9 * shared + 0.45 * learned) * (1 - gain),
        "learned_spread": 1 - gain,
    }
)
models = {
    "physics": fs.Normal(loc="physics", scale=1),
    "learned": fs.Normal(loc="learned", scale="learned_spread"),
}
comparison = fs.compare(
    cases,
    models,
    "analysis",
    time="day",
    horizon="lead (days)",
    by="variable",
    regions={"north": "latitude >= 20", "tropics": "latitude < 20"},
    scores="crps",
    baseline="physics",
)

figure = Figure(figsize=(9, 3), layout="constrained")
fs.plots.scorecard(comparison, "learned", ax=figure.add_subplot())
figure.savefig(Path(__file__).resolve().parents[1] / "docs" / "scorecard.png", dpi=100)
