"""The ``bayeslcr`` command. Its modules import nothing heavy until a command runs."""

import os
import sys
import warnings
from contextlib import suppress

from cyclopts import App, CycloptsError, Parameter

from bayeslcr import __version__
from bayeslcr.cli import comparing, fitting, libraries, presenting, questionnaires, tools
from bayeslcr.cli.claims import holding_claims
from bayeslcr.cli.stopping import repeating_lost_signals, tidying_on_termination
from bayeslcr.cli.terminal import say
from bayeslcr.data.options.dependence_options import with_trait_value
from bayeslcr.errors import ConvergenceWarning, InputError, NotConvergedError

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
app.command(presenting.report)
app.command(presenting.relabel)
app.command(tools.inspect)
app.command(tools.predict)
app.command(tools.simulate)
app.command("bayeslcr.app.command:app", name="app")  # By name, as the page runs these commands.

_NO_MEMORY = (
    "There is not enough memory. Raise any limit on it (ulimit -v, or a container's or job's "
    "quota) to at least 1.5 GB, or use fewer draws, chains, classes or rows."
)


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and give its status.

    That is 2 for a mistake in the input or a lack of disk or memory, 3 if the output rests on a
    fit that did not converge, and 130 after Ctrl-C.
    """
    if not libraries.has_memory_to_load():
        print(f"Error: {_NO_MEMORY}", file=sys.stderr)
        return 2
    libraries.keep_libraries_small()
    try:
        return _run(arguments)
    except CycloptsError as error:
        message = f"{error} See bayeslcr --help."
    except (InputError, OSError) as error:
        message = str(error)
    except MemoryError:
        message = _NO_MEMORY
    except ImportError as error:
        if not libraries.address_space_is_limited():
            raise
        message = f"A library could not be loaded ({error}). {_NO_MEMORY}"
    except KeyboardInterrupt:
        say(
            "Stopped. If a fit was under way, add --resume to the same command to go on.",
            sys.stderr,
        )
        os._exit(130)  # A normal exit would wait for a thread that is still compiling.
    with suppress(OSError):  # The errors may be going to the disk that is full.
        say(f"Error: {message}", sys.stderr)
    return 2


def _run(arguments: list[str] | None) -> int:
    try:
        with (
            repeating_lost_signals(),
            tidying_on_termination(),
            holding_claims(),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore", ConvergenceWarning)  # Every command says it itself.
            warnings.showwarning = _show_warning
            words = with_trait_value(sys.argv[1:] if arguments is None else arguments)
            app(words, exit_on_error=False, print_error=False)
    except NotConvergedError as verdict:
        say(f"\n{verdict}")
        return 3
    return 0


def _show_warning(message: Warning | str, *source: object, **place: object) -> None:
    with suppress(OSError):
        say(f"Warning: {message}", sys.stderr)
