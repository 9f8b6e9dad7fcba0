"""Reading the items as diagnostic tests: their positive results, and the populations."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Codebook, Item
from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.diagnostic_tests import DiagnosticTests, Population
from bayeslcr.data.options.codes import Codes, assign, spelled
from bayeslcr.data.options.names import Names
from bayeslcr.data.text import key, listed, quoted
from bayeslcr.errors import InputError

MOST_POPULATIONS = 30

# Pairs of a negative and a positive result that mean the same in any file. 1 and 2 do not.
_PLAIN_PAIRS = (
    *(("0", "1"), ("-", "+"), ("false", "true"), ("no", "yes"), ("n", "y"), ("neg", "pos")),
    *(("negative", "positive"), ("absent", "present"), ("not detected", "detected")),
    *(("non-reactive", "reactive"), ("nonreactive", "reactive")),
)


def with_tests(dataset: Dataset, positive: Codes, has_priors: bool) -> Dataset:
    """Return the data as a study of tests."""
    results = positive_results(dataset.codebook, positive)
    tests = DiagnosticTests(results, populations(dataset), has_priors)
    return replace(dataset, codebook=replace(dataset.codebook, tests=tests))


def positive_results(codebook: Codebook, positive: Codes) -> tuple[int, ...]:
    """Return the position of each item's positive result, as declared or else as is plain."""
    names = Names([item.name for item in codebook.items] + [i.name for i in codebook.set_aside])
    items = {item.name: j for j, item in enumerate(codebook.items)}
    try:
        declared = assign(positive, names, items, {})
    except InputError as error:
        raise InputError(f"positive= (--positive) can name only the tests. {error}") from None
    return tuple(
        _positive_result(item, declared[j][-1][1] if j in declared else [])
        for j, item in enumerate(codebook.items)
    )


def _positive_result(item: Item, declared: list[str]) -> int:
    """A declared value may be an answer's text or its code, but must single out one answer."""
    test = f"The test {quoted(item.name)}"
    if len(item.answers) != 2:
        has = "is a measurement" if item.measured else f"has the results {listed(item.answers)}"
        raise InputError(
            f"{test} {has}, and its accuracy needs just a positive and a negative one. Recode it "
            "as those two, or declare an indeterminate result in missing= (--missing)."
        )
    texts = list(map(key, item.answers))
    if declared:
        wanted, codes = set(map(key, declared)), list(map(key, item.codes)) or texts
        found = [y for y in (0, 1) if wanted & {texts[y], codes[y]}]
        problem = f"{'both' if found else 'neither'} of which positive= gives ({listed(declared)})"
    else:
        found = [y for y in (0, 1) if (texts[1 - y], texts[y]) in _PLAIN_PAIRS]
        problem = "and it is not plain which is positive"
    if len(found) == 1:
        return found[0]
    first, second = (spelled("positive", item.name, [answer]) for answer in item.answers)
    raise InputError(
        f"{test} has the results {' and '.join(map(quoted, item.answers))}, {problem}. Give either "
        f"{first} or {second}."
    )


def populations(dataset: Dataset) -> tuple[Population, ...]:
    """List the combinations of the predictors' values, unless there are over `MOST_POPULATIONS`.

    One that too few respondents have is left out, as a codebook says nothing of small groups.
    """
    frame = dataset.predictors[[each.name for each in dataset.codebook.design.variables]]
    if frame.columns.empty:
        return ()
    columns = [frame[name] for name in frame]
    sizes = pd.Series(dataset.counts, frame.index).groupby(columns, observed=True).sum()
    if len(sizes) > MOST_POPULATIONS:
        return ()
    return tuple(
        tuple(value if isinstance(value, str) else float(value) for value in values)
        for values in sizes.index[sizes >= SMALLEST_GROUP].to_frame().to_numpy(object)
    )


def members(dataset: Dataset, population: Population) -> np.ndarray:
    """Flag the rows that are known to be of a population."""
    pairs = zip(dataset.codebook.design.variables, population, strict=True)
    return np.all([dataset.predictors[each.name] == value for each, value in pairs], axis=0)
