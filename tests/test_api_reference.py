"""Every public name is in the API reference, and the examples in the docstrings hold."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest
from matplotlib import pyplot

import fastscore as fs

ROOT = Path(__file__).resolve().parents[1]
NAMES = {
    fs: [name for name in dir(fs) if not inspect.ismodule(getattr(fs, name))],
    **{module: module.__all__ for module in (fs.stats, fs.plots, fs.formulas)},
}
PUBLIC = {f"{module.__name__}.{name}": getattr(module, name) for module in NAMES for name in NAMES[module]}
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "fastscore").rglob("*.py"))
    if ">>> " in path.read_text()
]


def test_the_reference_lists_each_public_name_once():
    listed = []
    for page in (ROOT / "docs" / "reference").glob("*.rst"):
        text = page.read_text()
        (module,) = re.findall(r"^\.\. currentmodule:: (\S+)", text, re.MULTILINE)
        names = re.findall(r"(?:function|class|exception|data):: (\w+)(?:\(\))?$", text, re.MULTILINE)
        listed += [f"{module}.{name}" for name in names]
    assert sorted(listed) == sorted(PUBLIC)


def test_every_function_has_a_docstring():
    assert not [name for name, value in PUBLIC.items() if callable(value) and not value.__doc__]


def test_every_function_and_family_has_an_example():
    """Those of `formulas` work only within a family, so they share the example of their module."""
    assert not [
        name
        for name, value in PUBLIC.items()
        if inspect.isfunction(value) or (inspect.isclass(value) and issubclass(value, fs.Forecast))
        if not name.startswith("fastscore.formulas.") and ">>> " not in value.__doc__
    ]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_hold(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fastscore.families.forecast.FAMILIES", {})  # an example may define a family
    pyplot.switch_backend("agg")
    # Without the module's globals, an example runs just as it does for a reader who copies it.
    examples = doctest.DocTestFinder().find(import_module(module), globs={"__name__": "example"})
    results = [doctest.DocTestRunner(verbose=False).run(example) for example in examples]
    pyplot.close("all")
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
