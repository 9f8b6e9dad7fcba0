"""The command, or the Python, that repeats a run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayeslcr.data.options import shell
from bayeslcr.data.options.declaring import CODES, PLAIN, Form, declared, form_of
from bayeslcr.data.options.dependence_options import DependenceOptions
from bayeslcr.data.options.names import entries
from bayeslcr.data.options.reading import Columns, Reading
from bayeslcr.model.beta_prior import written
from bayeslcr.model.options import Modelling, Sampling
from bayeslcr.model.priors import TEST_MEASURES, Priors
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.posterior import Posterior

_DECLARED = declared(Columns, Reading, DependenceOptions, Modelling, Sampling)
_CSHQ_COLUMNS = Form(
    write=lambda columns: [f"{code}={column}" for code, column in columns.items()],
    can_write=lambda columns: not any("=" in f"{code}{name}" for code, name in columns.items()),
)
_ON_TESTS = replace(CODES, read=lambda given: {test: written(given[test]) for test in given})


def _settings(specification: Specification) -> dict[str, Any]:
    """Return the number of classes, the seed, and every other setting not at its default."""
    usual = Specification().options()
    return {
        name: value
        for name, value in specification.options().items()
        if name in ("classes", "seed") or (name != "priors" and value != usual[name])
    }


def _prior_changes(priors: Priors) -> dict[str, Any]:
    usual = (Priors.paper() if priors.kind == "paper" else Priors()).to_json()
    return {name: value for name, value in priors.to_json().items() if value != usual[name]}


def _dropped_predictors(posterior: Posterior) -> bool:
    """Return whether the predictors only chose the rows, as in ``two_stage``'s first stages."""
    asked = any(entries(posterior.provenance.reading.get("predictors")))
    return asked and not posterior.codebook.design.terms


def _relabelling(posterior: Posterior) -> dict[str, Any]:
    """Return the arguments of ``relabel`` that lead here from the classes numbered by size."""
    numbers = [k + 1 for k in posterior.order or range(len(posterior.classes))]
    arguments: dict[str, Any] = {}
    if posterior.names:
        named = [(numbers[k], name) for k, name in enumerate(posterior.names) if name != str(k + 1)]
        known = set(enumerate(posterior.given_names, start=1))
        if changed := sorted(set(named) - known):
            arguments["names"] = dict(changed)
    if posterior.order:
        arguments["order"] = numbers
    if numbers[posterior.reference] != 1:
        arguments["reference"] = numbers[posterior.reference]
    return arguments


def python(posterior: Posterior) -> str:
    """Return Python code that leaves the same result in ``fit``, given any frame in ``data``."""
    source = posterior.provenance
    priors = posterior.specification.priors
    arguments = [repr(source.source) if source.source else "data"]
    options = source.reading | _settings(posterior.specification)
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    if priors != Priors():
        changes = ", ".join(f"{name}={value!r}" for name, value in _prior_changes(priors).items())
        maker = "Priors.paper" if priors.kind == "paper" else "Priors"
        arguments.append(f"priors=bayeslcr.{maker}({changes})")
    listed = "".join(f"    {argument},\n" for argument in arguments)
    function = "cshq.fit" if source.command == "cshq" else "fit"
    lines = ["import bayeslcr", "", f"fit = bayeslcr.{function}(\n{listed})"]
    if _dropped_predictors(posterior):
        lines[1:] = [
            "from bayeslcr.api.study import Study\n",
            f"fit = Study.of(\n{listed}).without_predictors().fit(None, True)",
        ]
    lines += [f"fit = fit.extend({draws or ''})" for draws in source.extensions]
    if posterior.condition:
        lines.append(f"fit = fit.given(classes={posterior.condition})")
    if relabelling := _relabelling(posterior):
        given = ", ".join(f"{name}={value!r}" for name, value in relabelling.items())
        lines.append(f"fit = fit.relabel({given})")
    return "\n".join(lines)


def _form(name: str, setting: Any) -> Form:
    if name in _DECLARED:
        return form_of(_DECLARED[name])
    if name in TEST_MEASURES:
        return _ON_TESTS
    if name == "columns":
        return _CSHQ_COLUMNS
    return CODES if isinstance(setting, Mapping | tuple) else PLAIN  # A prior may be by name.


def command(posterior: Posterior) -> str | None:
    """Return commands for bash, PowerShell or cmd, or None if only Python can repeat the run."""
    source = posterior.provenance
    priors = posterior.specification.priors
    if not source.source or posterior.condition or _dropped_predictors(posterior):
        return None
    options = source.reading | _settings(posterior.specification) | _prior_changes(priors)
    if priors.kind == "paper":
        options["priors"] = "paper"
    if compared := posterior.attachments.tables.get("compare"):
        options["compare"] = ",".join(map(str, compared.table.index))
        if "bootstrap_replicates" in compared.table:
            options["bootstrap"] = int(compared.table["bootstrap_replicates"].iloc[0])
    words = [f"bayeslcr {source.command} {shell.path_word(source.source)}"]
    for name, setting in (options | {"out": "repeat"}).items():
        form = _form(name, setting)
        value = form.read(setting)
        if not form.can_write(value):
            return None
        words += form.words(name, value)
    # No way of continuing a line is common to the shells.
    lines = [" ".join(words)]
    folder = "repeat"
    for step, draws in enumerate(source.extensions, start=2):
        more = f" --draws {draws}" if draws else ""
        lines.append(f"bayeslcr extend {folder}/fit.nc{more} --out repeat-{step}")
        folder = f"repeat-{step}"
    if relabelling := _relabelling(posterior):
        names = {str(number): [name] for number, name in relabelling.pop("names", {}).items()}
        if not CODES.can_write(names):
            return None
        words = [f"bayeslcr relabel {folder}/fit.nc", *CODES.words("names", names)]
        words += [f"--{name} {','.join(entries(value))}" for name, value in relabelling.items()]
        lines.append(" ".join([*words, "--out relabelled"]))
    return "\n".join(lines) if all(map(str.isprintable, lines)) else None
