"""Which columns have which part in a fit."""

from dataclasses import dataclass
from itertools import combinations

from bayeslcr.data import rows
from bayeslcr.data.options.request import Request
from bayeslcr.data.options.types import assign_types, unmatched_names
from bayeslcr.data.population.design import OPTIONS
from bayeslcr.data.predictors.design import Factor, columns_of
from bayeslcr.data.predictors.formula import parse_terms
from bayeslcr.data.sources.table import Table
from bayeslcr.data.text import listed, quoted
from bayeslcr.errors import InputError


@dataclass(frozen=True)
class Parts:
    """Columns' positions, by their names as the user typed them.

    Attributes
    ----------
    named
        The positions of the items that were named one by one, and not by a pattern.
    types
        Each item's type, by its position.
    categorical, outcome_categories
        The positions of the predictors, and of the outcomes, that were declared categorical.
    """

    items: dict[str, int]
    named: set[int]
    types: dict[int, str]
    terms: list[tuple[Factor, ...]]
    predictors: dict[str, int]
    transition_terms: list[tuple[Factor, ...]]
    transition_predictors: dict[str, int]
    outcomes: dict[str, int]
    survival: dict[str, int]
    covariates: dict[str, int]
    categorical: set[int]
    outcome_categories: set[int]


def choose_columns(table: Table, request: Request) -> Parts:
    """Match the request's names, globs and formulas to the table's columns."""
    names = table.names
    id = request.id
    roles = {
        "the counts": request.counts,
        "the known classes": request.known,
        "the waves": request.wave,
        "the times": request.time,
        "the id": None if id and rows.is_index_name(table, id) else id,
    }
    special = {role: names.position(name) for role, name in roles.items() if name is not None}
    design = {
        f"the {option}": names.position(name)
        for option in OPTIONS
        if (name := getattr(request, option)) is not None
    }
    skipped = {*special.values(), *design.values()}
    items = names.select(request.items, skip=skipped)
    named = {names.position(part) for part in names.parts(request.items) if part in names}
    if unmatched := unmatched_names(request.types, names, set(items.values())):
        raise InputError(
            f"types= (--types) names {quoted(unmatched[0])}, which is not among the items "
            f"({listed(items)}). Add it to those, or correct or leave out the name."
        )
    types = assign_types(request.types, names, set(items.values()))
    terms, wrapped = parse_terms(request.predictors, names, skipped)
    # The groups must be free to differ in their classes, or the items would make up for it.
    # Classes differ by wave already.
    free = [*map(names.position, columns_of(terms)), special.get("the waves")]
    if request.direct and names.position(request.direct) not in free:
        terms.append((Factor(request.direct, request.direct),))
    predictors = {name: names.position(name) for name in columns_of(terms)}
    if request.transition_predictors and not request.wave:
        raise InputError(
            "transition_predictors= (--transition-predictors) is for a panel study. Give its "
            "column of waves in wave= (--wave), or in a wide file write items as in 'q*_{wave}'."
        )
    transition_terms, also_wrapped = parse_terms(request.transition_predictors, names, skipped)
    moving = {name: names.position(name) for name in columns_of(transition_terms)}
    outcomes = names.select(request.outcomes)
    survival = {name: names.position(name) for name in request.survival[:2]}
    covariates = names.select(request.adjust_for)
    # The wave itself may predict a transition, as a trend over time.
    predicting = {*predictors.values(), *({*moving.values()} - {special.get("the waves")})}
    claims = {"an item": {*items.values()}, "a predictor": predicting}
    claims |= {role: {at} for role, at in (special | design).items()}
    for first, second in combinations(claims, 2):
        # Clusters may be the ids, and strata may be a predictor.
        is_weighted_twice = (first, second) == ("the counts", "the weights")
        clashes = second not in design or first == "an item" or is_weighted_twice
        if clashes and (shared := claims[first] & claims[second]):
            raise InputError(
                f"The column {quoted(names.names[min(shared)])} is used as both {first} and "
                f"{second}. Take it out of one, or narrow the pattern that matches it."
            )
    variables = {*predictors.values(), *outcomes.values(), *survival.values(), *covariates.values()}
    variables |= {*moving.values()}
    forced: set[int] = set()
    for part in names.parts(request.categorical):
        if not (matched := variables.intersection(names.select([part]).values())):
            raise InputError(
                f"categorical= (--categorical) names {quoted(part)}, which is not a predictor or "
                "an outcome. Add it to those, or leave it out."
            )
        forced |= matched
    categorical = forced | set(map(names.position, wrapped | also_wrapped))
    return Parts(
        items,
        named,
        types,
        terms,
        predictors,
        transition_terms,
        moving,
        outcomes,
        survival,
        covariates,
        categorical,
        forced,
    )
