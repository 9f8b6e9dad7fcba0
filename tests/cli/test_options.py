"""Each option is declared once, and Python and the commands all show that declaration."""

import inspect
import pydoc

import pytest
from rich.console import Console

import bayeslcr
from bayeslcr.api.options import FitOptions
from bayeslcr.cli import app
from bayeslcr.cli.options import arguments
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.data.options.declaring import declared
from bayeslcr.data.options.dependence_options import DependenceOptions
from bayeslcr.data.options.reading import Reading
from bayeslcr.model.options import Modelling, Sampling
from bayeslcr.model.specification import Specification


def test_python_shows_every_option():
    parameters = inspect.signature(bayeslcr.fit).parameters
    positional = [name for name, it in parameters.items() if it.kind is it.POSITIONAL_OR_KEYWORD]
    assert positional == ["data", "items", "predictors"]
    assert (parameters["chains"].default, parameters["chains"].annotation) == (4, int)
    shown = [line.strip() for line in pydoc.render_doc(bayeslcr.fit).splitlines()]
    assert set(parameters) == set(declared(FitOptions)) <= set(shown)
    assert "types" in inspect.signature(bayeslcr.two_stage).parameters


@pytest.mark.parametrize("command", ["fit", "compare", "cshq"])
def test_the_commands_show_every_option(command, capsys):
    app.help_print([command], console=Console(width=400))
    shown = " ".join(capsys.readouterr().out.replace("│", " ").split())
    for name, option in declared(Reading, DependenceOptions, Modelling, Sampling).items():
        if command != "compare" or name not in ("classes", "select"):
            assert "--" + name.replace("_", "-") in shown and option.metadata["help"] in shown
    assert all(name in shown for name in ITEM_TYPES)


def test_a_command_has_pythons_defaults():
    parameters = inspect.signature(app["fit"].default_command).parameters
    groups = [parameters[name].default for name in ("modelling", "sampling", "prior")]
    given = arguments(*groups)
    assert (
        DependenceOptions(
            **{name: given.pop(name) for name in declared(DependenceOptions) if name in given}
        )
        == DependenceOptions()
    )
    assert Specification(**given) == Specification()


@pytest.mark.parametrize("function", [bayeslcr.fit, bayeslcr.compare, bayeslcr.two_stage])
def test_a_misspelt_option_is_named_before_the_data_is_read(function):
    with pytest.raises(bayeslcr.InputError, match=r"'type' is not an option.* mean types=\?"):
        function("absent.csv", "q*", type="ordinal")


def test_a_misspelt_option_of_the_cshq():
    with pytest.raises(bayeslcr.InputError, match="Did you mean reversal="):
        bayeslcr.cshq.fit("absent.csv", reversed="raw")
