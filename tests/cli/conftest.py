import pytest

from fastscore.cli import main


@pytest.fixture
def run(capsys):
    """Run the command in this process, and give its status, output and error output."""

    def run(*arguments):
        status = 0
        try:
            main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run
