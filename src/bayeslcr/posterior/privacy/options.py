"""Values that the user copied from the data into options, such as an id in ``where``.

A fit doesn't know how many rows had a value that it left out. So a value is repeated only if it is
known to be common, or is one that any survey might have.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.columns.free_text import RARE, SMALLEST_GROUP
from bayeslcr.data.columns.suspects import is_customary
from bayeslcr.data.columns.wild import EXTREME
from bayeslcr.data.options.declaring import SURVIVAL
from bayeslcr.data.options.names import entries
from bayeslcr.data.predictors.design import Design, build_design
from bayeslcr.data.respondents.condition import Comparison, Condition, comparisons, parse
from bayeslcr.data.rows import NOT_CHOSEN
from bayeslcr.data.text import NUMBER, fold, key
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.labels import is_stock
from bayeslcr.posterior.small_groups import by_item, tally

P = TypeVar("P", bound=Posterior)

WITHHELD = "(withheld)"


def without_private_values(posterior: P, rare_labels: Collection[str]) -> P:
    """Put `WITHHELD` in place of such values. ``rare_labels`` are already known to be rare."""
    reading = dict(posterior.provenance.reading)
    known = _known_values(posterior)
    rare_keys = set(map(key, rare_labels))

    def is_private(text: str) -> bool:
        return key(text) not in known and not is_stock(text)

    def is_private_code(text: str) -> bool:
        return is_private(text) and not (NUMBER.fullmatch(text) and is_customary(float(text)))

    tests: dict[str, Callable[[str], bool]] = {
        "missing": is_private_code,
        "positive": is_private,
        "real": is_private,  # A customary code that is real is somebody's value.
        "answers": lambda text: key(text) in rare_keys and is_private(text),
    }
    hidden: set[str] = set()
    for option in tests.keys() & reading.keys():
        reading[option] = _screened(reading[option], tests[option], hidden)
    named, survival = SURVIVAL.read(reading.get("survival")), posterior.attachments.survival
    if len(named) > 3 or (len(named) == 3 and survival.empty):  # A value may then be a rare one.
        reading["survival"] = [*named[:2], *_screened(named[2:], is_private, set())]
    codebook = _without_codes(posterior.codebook, hidden)
    if reading.get("where") and not _is_impersonal(posterior, parse(reading["where"])):
        reading["where"] = WITHHELD
        codebook = replace(codebook, layout=replace(codebook.layout, where=None))
    return posterior.with_codebook(codebook).with_reading(**reading)


def without_unverified_answers(posterior: P) -> P:
    """In a fit without its rows, withhold declared answers that may be a covariate's rare ones.

    A file of format 2 has those as they were given, and the rows that would tell are gone.
    """
    reading = posterior.provenance.reading
    if posterior.respondents is not None or not {"adjust_for", "answers"} <= reading.keys():
        return posterior
    known = _known_values(posterior)
    answers = _screened(
        reading["answers"], lambda text: key(text) not in known and not is_stock(text), set()
    )
    return posterior.with_reading(answers=answers)


def _known_values(posterior: Posterior) -> set[str]:
    """Return the keys of the labels that the fit shows, and of values that enough people have."""
    codebook = posterior.codebook
    variables = (*codebook.design.variables, *codebook.waves.design.variables)
    texts = [text for item in codebook.items for text in (*item.answers, *item.codes)]
    texts += [item.answer for item in codebook.set_aside if item.answer]
    texts += [text for variable in variables for text in variable.levels or ()]
    texts += codebook.waves.names
    texts += [text for members in codebook.layout.split.values() for text in members]
    dataset = posterior.respondents
    reading = posterior.provenance.reading
    if dataset and reading.keys() & {"missing", "real", "answers"}:
        attachments = posterior.attachments
        frames = (
            dataset.predictors,
            dataset.transition_predictors,
            attachments.outcomes,
            attachments.survival,
            attachments.covariates,
        )
        columns = [column for frame in frames for _, column in frame.items()]
        for column in (*columns, *by_item(dataset.values)):
            sizes = tally(column, dataset.counts)
            texts += entries(sizes.index[sizes >= SMALLEST_GROUP].tolist())
    return set(map(key, texts))


def _screened(codes: Any, is_private: Callable[[str], bool], hidden: set[str]) -> Any:
    """Withhold the private ones among an option's codes, given for all items or by column.

    Their keys are added to ``hidden``.
    """
    if isinstance(codes, Mapping):
        return {name: _screened(listed, is_private, hidden) for name, listed in codes.items()}
    if not (private := set(filter(is_private, entries(codes)))):
        return codes
    hidden.update(map(key, private))
    return list(dict.fromkeys(WITHHELD if text in private else text for text in entries(codes)))


def _without_codes(codebook: Codebook, hidden: Collection[str]) -> Codebook:
    """Replace hidden numbers by `EXTREME` and hidden words by `RARE`, for reading new rows."""

    def screened(codes: tuple[str, ...]) -> tuple[str, ...]:
        stand_ins = {code: EXTREME if NUMBER.fullmatch(code) else RARE for code in codes}
        return tuple(
            dict.fromkeys(stand_ins[code] if key(code) in hidden else code for code in codes)
        )

    if not hidden:
        return codebook
    items = tuple(
        replace(item, missing=screened(item.missing), real=screened(item.real))
        for item in codebook.items
    )

    def rebuilt(design: Design) -> Design:
        variables = [
            replace(variable, missing=screened(variable.missing), real=screened(variable.real))
            for variable in design.variables
        ]
        return build_design([term.factors for term in design.terms], variables)

    layout = replace(
        codebook.layout,
        missing={name: screened(listed) for name, listed in codebook.layout.missing.items()},
        real={name: screened(listed) for name, listed in codebook.layout.real.items()},
    )
    waves = replace(codebook.waves, design=rebuilt(codebook.waves.design))
    return replace(
        codebook, items=items, design=rebuilt(codebook.design), layout=layout, waves=waves
    )


def _is_impersonal(posterior: Posterior, condition: Condition) -> bool:
    """Whether every value in a condition is shared by a large enough group, or is plain."""
    source = posterior.provenance
    parts = comparisons(condition)
    required = _required(condition)

    def is_shared(part: Comparison) -> bool:
        if len(part.values) > 1 or part not in required:
            return False
        if part.sign == "==":  # Everyone who was analysed has the value.
            return source.respondents >= SMALLEST_GROUP
        left_out = source.exclusions.get(NOT_CHOSEN, 0)
        return part.sign == "!=" and len(parts) == 1 and left_out >= SMALLEST_GROUP

    def is_plain(part: Comparison) -> bool:
        if fold(part.column) == fold(posterior.codebook.id or ""):
            return all(not value.text for value in part.values)
        is_limit = part.sign not in ("==", "!=")
        return all(
            len(value.text) == 1 or is_stock(value.text) or (is_limit and _is_round(value.text))
            for value in part.values
        )

    return all(is_shared(part) or is_plain(part) for part in parts)


def _required(condition: Condition) -> list[Comparison]:
    """List the comparisons that hold for every row that the condition chooses."""
    if isinstance(condition, Comparison):
        return [condition]
    if condition.word == "and" or (condition.word == "or" and len(condition.parts) == 1):
        return [found for part in condition.parts for found in _required(part)]
    return []


def _is_round(text: str) -> bool:
    """Whether it is a number with at most two significant digits."""
    return bool(NUMBER.fullmatch(text)) and float(f"{float(text):.2g}") == float(text)
