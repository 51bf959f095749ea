"""Print pip constraints that hold each library at the lowest version that pyproject.toml declares."""

import itertools
import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for_users = (
    needs
    for extra, needs in project["optional-dependencies"].items()
    if extra not in ("test", "bench", "docs", "lint")
)
for requirement in sorted({*project["dependencies"], *itertools.chain(*for_users)}):
    name, version = re.match(r"([\w-]+)(?:\[.*\])?>=([\w.]+)", requirement).groups()
    print(f"{name}=={version}")
