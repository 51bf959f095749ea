"""The `fastscore` command. Each command imports the engine only when it runs, so that help is instant."""

import io
import re
import sys
from collections.abc import Sequence

import click

from fastscore import __version__
from fastscore.cli.compare import compare
from fastscore.cli.demo import demo
from fastscore.cli.diagnose import diagnose
from fastscore.cli.evaluate import evaluate
from fastscore.cli.report import report
from fastscore.cli.score import score


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="fastscore")
def commands() -> None:
    """Score probabilistic forecasts. To see it work, run: fastscore demo"""


commands.add_command(compare)
commands.add_command(demo)
commands.add_command(diagnose)
commands.add_command(evaluate)
commands.add_command(report)
commands.add_command(score)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends it with one line and status 1; bad usage with status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        commands.main(arguments, prog_name="fastscore", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted", 130)
    except OSError as error:
        _fail(re.sub(r"^\[Errno \d+\] ", "", str(error)), 1)
    except (ValueError, TypeError, ImportError, NotImplementedError, MemoryError) as error:
        _fail(str(error) or type(error).__name__, 1)


def _fail(message: str, status: int) -> None:
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(message.splitlines()))
    click.echo(f"fastscore: error: {line}", err=True)
    sys.exit(status)
