import math

import pytest

import fastscore as fs
from fastscore.cli.notation import parse_forecast


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Normal(loc=mu, scale=2)", fs.Normal(loc="mu", scale=2)),
        (" fs.Normal( loc = -1.5e3 ,\n scale = .5, ) ", fs.Normal(loc=-1500.0, scale=0.5)),
        ("StudentT(df=inf, loc=lambda, std=q0.5)", fs.StudentT(df=math.inf, loc="lambda", std="q0.5")),
        ("Normal(loc='my mean, (raw)', scale=\"2\")", fs.Normal(loc="my mean, (raw)", scale="2")),
        (r"Normal(loc='it\'s', scale=01)", fs.Normal(loc="it's", scale="01")),
        ("Normal(loc=\N{MICRO SIGN}, scale=nan)", fs.Normal(loc="\N{MICRO SIGN}", scale="nan")),
        ("Normal(loc=col(inf), scale=fs.col('True'))", fs.Normal(loc=fs.col("inf"), scale=fs.col("True"))),
        (
            "Ensemble(members=[a, 'b c'], skip_missing=True)",
            fs.Ensemble(members=["a", "b c"], skip_missing=True),
        ),
        (
            "Quantiles(values=(lo, hi), levels=[0.1, 0.9])",
            fs.Quantiles(values=["lo", "hi"], levels=[0.1, 0.9]),
        ),
        (
            "Categorical(probs=p, categories=[dry, 'True'])",
            fs.Categorical(probs="p", categories=["dry", "True"]),
        ),
        ("KDE(sample=e, bandwidth=col(robust))", fs.KDE(sample="e", bandwidth=fs.col("robust"))),
        (
            "ByFamily(kind, {n: Normal(loc=0, scale=s), 'a t': StudentT(df=5, loc=0, scale=s)})",
            fs.ByFamily(
                "kind", {"n": fs.Normal(loc=0, scale="s"), "a t": fs.StudentT(df=5, loc=0, scale="s")}
            ),
        ),
    ],
)
def test_notation(text, expected):
    assert repr(parse_forecast(text)) == repr(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found the end"),
        ("Normal", "expected a forecast"),
        ("Norml(loc=0, scale=1)", "did you mean 'Normal'"),
        ("Normal(loc=0, scale=1, scal=1)", "did you mean 'scale'"),
        ("Normal(mu, sd)", "by keyword: loc, scale"),
        ("Normal(loc=0, loc=1, scale=1)", "'loc' is given twice"),
        ("Normal(loc=0, scale=1", r"expected ',' or '\)' but found the end"),
        ("Normal(loc=0, scale=1) x", "found 'x' at character 24"),
        ("Normal(loc=a + b, scale=1)", r"found '\+'"),
        ("Normal(loc='a, scale=1)", "at character 12"),
        ("Normal(loc=print('run'), scale=1)", "unknown family 'print'"),
        ("[" * 5000, "nested brackets"),
    ],
    ids=lambda value: value[:40],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(ValueError, match=message):
        parse_forecast(text)
