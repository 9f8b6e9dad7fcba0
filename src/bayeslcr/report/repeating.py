"""The command, or the Python, that repeats a run."""

import re
from collections.abc import Mapping
from typing import Any

from bayeslcr.data.options import shell
from bayeslcr.data.options.codes import ALL_ITEMS, by_column, option_value
from bayeslcr.data.options.names import entries
from bayeslcr.data.options.request import joined
from bayeslcr.data.options.types import type_values, types_by_item
from bayeslcr.errors import InputError
from bayeslcr.model.priors import Priors
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.posterior import Posterior

_SELECTIONS = ("items", "predictors", "keep", "categorical", "outcomes", "ticks", "split")
_CODES = ("missing", "answers", "real")


def _settings(specification: Specification) -> dict[str, Any]:
    """The number of classes, the seed, and whatever else is not at its default."""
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
    """Whether the predictors only chose the rows, as in the first stages of ``two_stage``."""
    asked = any(entries(posterior.provenance.reading.get("predictors")))
    return asked and not posterior.codebook.design.terms


def _is_view(posterior: Posterior) -> bool:
    return bool(posterior.names or posterior.reference or posterior.condition)


def python(posterior: Posterior) -> str:
    """Code that leaves the same result in ``fit``. A frame is expected in ``data``."""
    source, priors = posterior.provenance, posterior.specification.priors
    arguments = [repr(source.source) if source.source else "data"]
    options = source.reading | _settings(posterior.specification)
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    if priors != Priors():
        changes = ", ".join(f"{name}={own!r}" for name, own in _prior_changes(priors).items())
        arguments.append(f"priors=bayeslcr.Priors{'.paper' * (priors.kind == 'paper')}({changes})")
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
    if posterior.names or posterior.reference:
        names = list(posterior.names) if posterior.names else None
        reference = list(posterior.classes)[posterior.reference]
        lines.append(f"fit = fit.relabel(names={names!r}, reference={reference!r})")
    return "\n".join(lines)


def _by_name(setting: Any) -> list[str] | None:
    """Option values that the command reads as this setting, or None if there are none."""
    given = setting if isinstance(setting, Mapping) else {ALL_ITEMS: setting}
    wanted = {name: codes for name, own in given.items() if (codes := entries(own))}
    values = [option_value(name, codes) for name, codes in wanted.items()]
    try:
        return values if by_column(values) == wanted else None
    except InputError:
        return None


def _values(name: str, setting: Any) -> list[str] | None:
    if name in _SELECTIONS:
        return joined(entries(setting))
    if name == "types":
        return type_values(types_by_item(setting))
    if name == "subscales":
        lists = {title: entries(own) for title, own in setting.items()}
        if any(
            "=" in title or (len(own) > 1 and re.search(r"[][(),`]", "".join(own)))
            for title, own in lists.items()
        ):
            return None
        return [f"{title}={','.join(own)}" for title, own in lists.items()]
    if name == "columns":
        pairs = [f"{code}={column}" for code, column in setting.items()]
        return pairs if all(pair.count("=") == 1 for pair in pairs) else None
    if name in _CODES or isinstance(setting, Mapping | tuple):
        return _by_name(setting)
    return [str(setting)]


def command(posterior: Posterior) -> str | None:
    """For bash, PowerShell or cmd. None where only Python can say it, as for renamed classes."""
    source, priors = posterior.provenance, posterior.specification.priors
    if not source.source or _is_view(posterior) or _dropped_predictors(posterior):
        return None
    options = source.reading | _settings(posterior.specification) | _prior_changes(priors)
    options |= {"priors": "paper"} if priors.kind == "paper" else {}
    if compared := posterior.attachments.tables.get("compare"):
        options["compare"] = ",".join(map(str, compared.table.index))
    words = [f"bayeslcr {source.command} {shell.path_word(source.source)}"]
    for name, setting in (options | {"out": "repeat"}).items():
        if isinstance(setting, bool):
            words.append(("--" if setting else "--no-") + name.replace("_", "-"))
        elif (values := _values(name, setting)) is None:
            return None
        else:
            words += [shell.option(name, own) for own in values]
    # No way of continuing a line is common to the shells.
    lines = [" ".join(words)]
    if not lines[0].isprintable():
        return None
    folder = "repeat"
    for step, draws in enumerate(source.extensions, start=2):
        more = f" --draws {draws}" if draws else ""
        lines.append(f"bayeslcr extend {folder}/fit.nc{more} --out {(folder := f'repeat-{step}')}")
    return "\n".join(lines)
