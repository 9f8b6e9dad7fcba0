"""From raw CSHQ answers to a fit with the paper's Table 4 and Figure 3."""

import inspect
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslcr.api.fitting import finish
from bayeslcr.api.options import Options
from bayeslcr.api.reading import predictor_columns
from bayeslcr.api.results import Fit, warned
from bayeslcr.api.study import Study
from bayeslcr.cshq.instrument import ITEMS, SUBSCALES, TOPICS, words
from bayeslcr.cshq.reading import Coding, ScoredFile, score_file
from bayeslcr.cshq.scoring import Scoring, answers, with_totals
from bayeslcr.cshq.tables import GROUPS, cutoff_tables, table_four
from bayeslcr.data import rows
from bayeslcr.data.codebook import Codebook
from bayeslcr.data.columns.levels import Categories
from bayeslcr.data.columns.variables import read_variable
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.data.options.codes import Declarations
from bayeslcr.data.options.declaring import SURVIVAL, check_names, declared
from bayeslcr.data.options.names import entries
from bayeslcr.data.options.reading import Reading
from bayeslcr.data.options.types import Types, types_by_item
from bayeslcr.data.population.design import OPTIONS
from bayeslcr.data.text import fold, quoted
from bayeslcr.errors import InputError
from bayeslcr.posterior.attachments import Subscale
from bayeslcr.posterior.provenance import Provenance

# The file is read once for the scores. These options are left for reading the scores as a study.
_FOR_THE_STUDY = ("counts", "known", "positive", "types", "missing_predictors", "labels")


def fit(
    data: Any,
    predictors: str | Sequence[str] | None = None,
    *,
    age: str | None = None,
    columns: Mapping[str, str] | None = None,
    reversal: str | None = None,
    sleepiness: str | None = None,
    sleepiness_scores: str = "1-3",
    cutoff: str = "above",
    prorate: bool = False,
    describe_by: str = "assigned",
    executor: Executor | None = None,
    progress: bool = True,
    checkpoint: str | Path | None = None,
    resume: bool = False,
    **options: Any,
) -> Fit:
    """Score the CSHQ and fit its 33 items.

    The fit has the eight subscales. Its ``extra_tables`` are ``"cshq_classes"``, the paper's
    Table 4, ``"cshq_cutoff"`` and ``"cshq_prevalence"``. Arguments are those of :func:`score` and
    :func:`bayeslcr.fit`.

    Parameters
    ----------
    age
        A numeric column for Table 4's mean age. By default it is the one called age, if any.
    describe_by
        Whom Table 4, Figure 3 and other plain means count in a class: those ``"assigned"`` to it as
        their most probable, or as in the paper those whom the fit's ``"partition"`` puts there.
    """
    check_names(options, [*declared(Options), *inspect.signature(fit).parameters])
    study, _ = scored_study(
        data,
        predictors=predictors,
        age=age,
        columns=columns,
        reversal=reversal,
        sleepiness=sleepiness,
        sleepiness_scores=sleepiness_scores,
        cutoff=cutoff,
        prorate=prorate,
        describe_by=describe_by,
        **options,
    )
    return warned(finish(study, executor, progress, checkpoint, resume))


def scored_study(data: Any, **options: Any) -> tuple[Study, pd.DataFrame]:
    """Return the study that :func:`fit` samples, and every input row's scores."""
    given = dict(options)
    coding = Coding(options.pop("reversal"), options.pop("sleepiness"))
    scoring = Scoring(**{field.name: options.pop(field.name) for field in fields(Scoring)})
    columns = options.pop("columns")
    age = options.pop("age")
    describe_by = options.pop("describe_by")
    if describe_by not in GROUPS:
        raise InputError(f"describe_by is 'assigned' or 'partition', not {describe_by!r}.")
    if options.keys() & {"items", "subscales"}:
        raise InputError("The CSHQ has its own items and subscales. Leave those options out.")
    if any(map(options.get, ("wave", "time", "transition_predictors", "outcome_wave"))):
        raise InputError("A CSHQ fit is of one time. Choose a wave with where= (--where).")
    _check_types(options.get("types"))
    reading = {
        name: options.pop(name, None) for name in declared(Reading) if name not in _FOR_THE_STUDY
    }
    scored = score_file(
        data,
        coding,
        columns,
        to_fit=True,
        predictors=options.get("predictors"),
        outcomes=[
            *entries(options.get("outcomes")),
            *SURVIVAL.read(options.get("survival"))[:2],
            *entries(options.get("adjust_for")),
            *entries(options.get("known")),
            *entries(age),
        ],
        counts=options.get("counts"),
        **reading,
    )
    scores = with_totals(scored.scores, scoring)
    if age is None and "age" in scored.table.names:
        age = "age"
    others, vetted = _other_columns(scored, age, reading, options)
    design = {option: reading[option] for option in OPTIONS if reading[option]}
    others = _design_columns(scored, design) | others
    for name in design.values():
        codes = scored.survey.declarations.of(scored.table.names.position(name))
        vetted["missing"][name] = [*codes.missing, *scored.survey.whole.column(name).missing]
        vetted["real"][name] = codes.real
    frame = answers(scores).assign(**others).rename_axis(index=reading["id"] or scores.index.names)
    study = Study.of(frame, items=ITEMS, id=reading["id"], **vetted, **design, **options)

    dataset = scored.accounted(study.dataset)
    codebook = dataset.codebook
    chosen = scored.survey.chosen
    items = tuple(
        replace(item, label=f"{item.name}: {TOPICS[item.name]}") for item in codebook.items
    )
    dataset = replace(dataset, codebook=replace(codebook, items=items))
    described = scores[["total", "above_cutoff"]].copy()
    if age is not None:
        age = next(name for name in others if fold(name) == fold(age))
        if isinstance(others[age], pd.Categorical):
            raise InputError(
                f"The column {quoted(age)} has categories, so it has no mean. Name a column of "
                "numbers in age= (--age), or rename this one."
            )
        described.insert(1, "age", others[age])
    described = described[dataset.used].reset_index(drop=True)
    weights = scored.survey.weights[chosen] if "weights" in design else None
    subscales, unscored = _subscales(codebook, scoring)
    attachments = replace(
        study.attachments,
        subscales=subscales,
        summaries={"cshq_classes": table_four(described, scoring, describe_by, unscored)},
        tables=cutoff_tables(scores[chosen], scoring, scored.survey.counts[chosen], weights),
    )
    settings = study.specification.to_json()
    recorded = {
        name: value
        for name, value in given.items()
        if name not in settings and (value is not False or name == "header")
    }
    provenance = replace(Provenance.of(dataset, data, recorded), command="cshq")
    return Study(dataset, study.specification, provenance, attachments), scores


def _check_types(types: Types) -> None:
    for name in types_by_item(types).values():
        if ITEM_TYPES[name].measured:
            raise InputError(
                f"A CSHQ item has three answers, so it can't be a {name} item. To use their order, "
                "give types='ordinal' (--types ordinal)."
            )


def _subscales(
    codebook: Codebook, scoring: Scoring
) -> tuple[tuple[Subscale, ...], dict[str, list[str]]]:
    """Return the subscales that can be scored, and the others with their unanswered items."""
    set_aside = {item.name: item.answer for item in codebook.set_aside}
    given = {item: words(item).index(answer) for item, answer in set_aside.items() if answer}
    subscales = []
    unscored = {}
    for name, items in SUBSCALES.items():
        if blank := [item for item in items if item in set_aside and item not in given]:
            unscored[name] = blank
        else:
            scores = {item: [scoring.lowest(item) + step for step in range(3)] for item in items}
            subscales.append(Subscale.of(name, scores, given))
    return tuple(subscales), unscored


def _design_columns(scored: ScoredFile, design: dict[str, str]) -> dict[str, Any]:
    """Read a survey's design from the whole file, since rows not chosen keep their units."""
    survey, columns = scored.survey, {}
    for option, name in design.items():
        column = survey.whole.column(name)
        cells = survey.weights if option == "weights" else column.values[column.index].tolist()
        columns[name] = pd.Series(cells).where(survey.sampled).to_numpy()
    return columns


def _other_columns(
    scored: ScoredFile, age: str | None, reading: dict[str, Any], options: dict[str, Any]
) -> tuple[dict[Any, Any], dict[str, Any]]:
    """Read the predictors, outcomes, age and counts.

    Returns their columns, and the options under which those are read in the same way again.
    """
    table = scored.table
    names = scored.table.names
    counts = options.get("counts")
    wanted = predictor_columns(names, options.get("predictors"), [reading["id"], counts])
    wanted += [*entries(options.get("direct")), *entries(options.get("known"))]
    wanted += [*names.select(options.get("outcomes")), *names.select(options.get("adjust_for"))]
    wanted += SURVIVAL.read(options.get("survival"))[:2]
    wanted += [age] if age else []
    chosen = {name: names.position(name) for name in wanted}
    given = {name: reading[name] for name in ("missing", "real", "answers")}
    declarations = Declarations(names, scored.columns, chosen, **given)
    forced = set(names.select(reading["categorical"]).values())
    first: dict[int, str] = {}
    columns: dict[Any, Any] = {}
    vetted: dict[str, Any] = {"missing": {}, "real": {}, "answers": {}}
    for name, at in chosen.items():
        if at in scored.columns.values():
            raise InputError(f"The column {quoted(name)} is a CSHQ item. It can be nothing else.")
        codes = declarations.of(at)
        values = read_variable(table.column(name), *codes, categorical=at in forced)
        name = first.setdefault(at, name)
        columns[name] = rows.as_array(values, slice(None))
        vetted["missing"][name] = codes.missing
        vetted["real"][name] = codes.real
        if isinstance(values, Categories):
            vetted["answers"][name] = values.texts
    if counts is not None:
        columns[counts] = scored.survey.counts
    return columns, vetted
