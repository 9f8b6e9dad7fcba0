"""Read further columns for the rows of a fit, by the rules that predictors follow."""

from typing import Any

import pandas as pd

from bayeslcr.data import rows
from bayeslcr.data.dataset import read_variables
from bayeslcr.data.doubts import Doubts, settled
from bayeslcr.data.names import Selection
from bayeslcr.data.request import Request
from bayeslcr.data.survey import Source, Survey, open_survey


def read_columns(data: Any, columns: Selection, **options: Any) -> pd.DataFrame:
    """Read columns as float64 or Categorical, with the rows and the index that `prepare` gives.

    The options are those of `prepare`, and can be passed on unchanged: codes given for all
    items reach only those of the `columns` that are among the ``items``.
    """
    source = Source(data)

    def read(request: Request) -> pd.DataFrame:
        return outcomes_of(open_survey(source.table(request), request, to_fit=False), request)

    return settled(read, Request.of(outcomes=columns, **options))


def outcomes_of(survey: Survey, request: Request) -> pd.DataFrame:
    """The requested outcomes, as float64 or Categorical, for every input row."""
    names, doubts = survey.table.names, Doubts()
    forced = names.select(request.categorical).values()
    values = read_variables(survey, names.select(request.outcomes), forced, doubts)
    doubts.stop()
    return rows.outcome_frame(values, rows.row_index(survey.whole, request.id))
