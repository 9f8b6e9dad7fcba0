"""The ``bayeslcr`` command. Its modules import nothing heavy until a command runs."""

import os
import sys
import warnings

from cyclopts import App, CycloptsError, Parameter

from bayeslcr import __version__
from bayeslcr.cli import comparing, fitting, questionnaires, reporting, tools
from bayeslcr.cli.terminal import say
from bayeslcr.errors import ConvergenceWarning, InputError

app = App(
    name="bayeslcr",
    help="Bayesian latent class analysis and regression for questionnaire data.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=(), negative_none=(), json_list=False),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
app.command(fitting.fit)
app.command(fitting.demo)
app.command(fitting.extend)
app.command(comparing.compare)
app.command(questionnaires.cshq)
app.command(reporting.report)
app.command(tools.inspect)
app.command(tools.predict)
app.command(tools.simulate)


def main(arguments: list[str] | None = None) -> int:
    """Run one command. The status is 2 for a mistake in the input, and 130 after Ctrl-C."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Every command says it itself.
            app(arguments, exit_on_error=False, print_error=False)
    except (CycloptsError, InputError) as error:
        hint = " See bayeslcr --help." if isinstance(error, CycloptsError) else ""
        say(f"Error: {error}{hint}", sys.stderr)
        return 2
    except KeyboardInterrupt:
        say(
            "Stopped. If a fit was under way, add --resume to the same command to go on.",
            sys.stderr,
        )
        os._exit(130)  # A normal exit would wait for a thread that is still compiling.
    return 0
