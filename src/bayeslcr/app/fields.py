"""The form's fields, which are the options of ``bayeslcr fit`` as the command declares them."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from cyclopts import Argument, CoercionError, convert

from bayeslcr import cli
from bayeslcr.data.options import shell
from bayeslcr.data.options.declaring import COLUMN, PLAIN, Form, declared, form_of
from bayeslcr.data.options.dependence_options import DependenceOptions
from bayeslcr.data.options.reading import Columns, Reading
from bayeslcr.data.text import quoted
from bayeslcr.errors import InputError
from bayeslcr.model.options import Modelling, Sampling

_DECLARED = declared(Columns, Reading, DependenceOptions, Modelling, Sampling)
# The page decides where the results go, and never sends the data to a cluster.
_NOT_OFFERED = ("data", "out", "force", "resume", "scheduler", "progress")
_UNGROUPED = "Outcomes and comparisons"
_SWITCHES = {"true": "yes", "false": "no"}


@dataclass(frozen=True)
class Field:
    """One option. Its value on the page is text, which is blank for the default.

    Attributes
    ----------
    hint
        The type that the command converts its words to.
    choices
        Every value with its label, if there are only a few.
    """

    name: str
    help: str
    group: str
    default: str
    hint: Any
    choices: Mapping[str, str]
    form: Form

    @classmethod
    def of(cls, argument: Argument) -> "Field":
        name = argument.name.removeprefix("--").replace("-", "_")
        declaration = _DECLARED.get(name)
        values = _few_values(declaration.type if declaration else argument.hint)
        group = argument.parameter.group[0].name  # type: ignore[index]
        default = argument.field_info.default
        default = "" if default is None or argument.required else str(default).lower()
        return cls(
            name,
            argument.parameter.help or "",
            _UNGROUPED if group == "Parameters" else group,
            _SWITCHES.get(default, default),
            argument.hint,
            {it: _SWITCHES.get(it, it) for it in values if it != default},
            form_of(declaration) if declaration else PLAIN,
        )

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def is_column(self) -> bool:
        return self.form is COLUMN

    @property
    def is_repeated(self) -> bool:
        """Whether it takes several values, which the page has on a line each."""
        return list[str] in (self.hint, *get_args(self.hint))

    def _texts(self, text: str) -> list[str]:
        lines = text.splitlines() if self.is_repeated else [text]
        return [line.strip() for line in lines if line.strip()]

    def value(self, text: str) -> Any:
        """Return what Python would be given for this text."""
        try:
            return self.form.parse(convert(self.hint, self._texts(text)))
        except CoercionError:
            kind = "a whole number" if int in (self.hint, *get_args(self.hint)) else "a number"
            wanted = "one of its choices" if self.choices else kind
            raise InputError(f"“{self.label}” is {wanted}, not {quoted(text)}.") from None

    def words(self, text: str) -> list[str]:
        """Return the option as it is typed in a command."""
        if isinstance(value := self.value(text), bool):
            return self.form.words(self.name, value)
        return [shell.option(self.name, line) for line in self._texts(text)]


def _few_values(hint: Any) -> list[str]:
    """List the values of a type that is made of booleans and literals, and none of any other."""
    values: list[str] = []
    for part in get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]:
        if part is bool:
            values += _SWITCHES
        elif get_origin(part) is Literal:
            values += get_args(part)
        elif part is not NoneType:
            return []
    return values


def fields_of(command: Any) -> dict[str, Field]:
    """Return the fields for a command of cyclopts, by name."""
    arguments = command.assemble_argument_collection(parse_docstring=True)
    found = (Field.of(it) for it in arguments if it.show and not it.children)
    return {field.name: field for field in found if field.name not in _NOT_OFFERED}


FIELDS = fields_of(cli.app["fit"])
