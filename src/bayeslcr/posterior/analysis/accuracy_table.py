"""The table of ``Fit.accuracy``, for a study of tests or for any other fit with two classes."""

from dataclasses import replace

import pandas as pd

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.diagnostic_tests import DiagnosticTests
from bayeslcr.data.options.codes import Codes
from bayeslcr.data.positive_results import populations, positive_results
from bayeslcr.errors import InputError
from bayeslcr.model.combinations import check_combination
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.accuracy import ALL, MEASURES, accuracy_quantities
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.tables import ordered_index
from bayeslcr.sampling.search.identification import identify

NO_CONDITION = (
    "There is no evidence of classes, so these are not the tests' accuracy for any condition. Do "
    "not report them."
)


def accuracy_table(posterior: Posterior, positive: Codes = None) -> pd.DataFrame:
    """Tabulate every measure by item, with a level for the population if there are any."""
    if not posterior.codebook.tests:
        codebook = _as_tests(posterior, positive)
        quantities = accuracy_quantities(codebook, posterior.share_influence, posterior.draws)
        tables = {each.name: posterior.summarise(each, posterior.draws) for each in quantities}
    else:
        codebook = posterior.codebook
        if positive is not None and positive_results(codebook, positive) != codebook.tests.positive:
            raise InputError(
                "This fit was made with other results as the positive ones. Leave out positive=, "
                "or fit again with these."
            )
        tables = {measure: posterior.estimates(measure) for measure in MEASURES}
    table = pd.concat(tables, names=["measure"]).reorder_levels(["item", "measure", "population"])
    places = {item.name: j for j, item in enumerate(codebook.items)} | {ALL: -1}
    entries = sorted(table.index, key=lambda entry: places[entry[0]])
    table = table.loc[entries].set_axis(ordered_index(entries, table.index.names))
    return table if codebook.tests.populations else table.droplevel("population")


def _as_tests(posterior: Posterior, positive: Codes) -> Codebook:
    """Read an ordinary fit's items as tests, if its model is one that gives their accuracy."""
    if len(posterior.classes) != 2:
        raise InputError(
            "Accuracy needs two classes, with and without the condition, and this fit has "
            f"{len(posterior.classes)}. Fit again with positive= (--positive)."
        )
    tests = DiagnosticTests(positive_results(posterior.codebook, positive))
    codebook = replace(posterior.codebook, tests=tests)
    plain = Specification(
        classes=2, select="none", chose_two_steps=posterior.specification.two_steps
    )
    check_combination(codebook, plain)
    if posterior.respondents is None:
        raise InputError(
            "Without its rows, this fit cannot show that it identifies the accuracy of its items. "
            "Use a fit that was saved with its rows, or fit again with positive= (--positive)."
        )
    identify(posterior.dataset, plain)
    return replace(codebook, tests=replace(tests, populations=populations(posterior.dataset)))
