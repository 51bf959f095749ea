import pytest

from fastscore.system.locations import without_secrets


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("s3://key:se/cr@t@bucket/a?token=1", "s3://bucket/a"),
        ("s3://key:se?cret@bucket/a", "s3://"),
        ("s3://bucket/run@2/a?proxy=user:p@ssword", "s3://bucket/run@2/a"),
        ("data/run@2/a?.csv", "data/run@2/a?.csv"),
    ],
)
def test_secrets_are_left_out(given, shown):
    assert without_secrets(given) == shown
