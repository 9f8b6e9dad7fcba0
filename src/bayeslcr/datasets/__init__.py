"""Real data to try the package on."""

import json
import os
from importlib.resources import files

import pandas as pd

from bayeslcr.data.columns.ordering import natural_order

__all__ = [
    "CARCINOMA_ITEMS",
    "NHANES_CREDIT",
    "NHANES_ITEMS",
    "NHANES_PREDICTORS",
    "carcinoma",
    "nhanes",
    "write_nhanes_export",
]

NHANES_ITEMS = (
    "little_interest",
    "feeling_down",
    "sleep_problems",
    "tired",
    "appetite",
    "bad_about_self",
    "concentration",
    "slow_or_restless",
    "self_harm_thoughts",
    "snoring",
    "told_doctor_sleep",
    "daytime_sleepiness",
)
NHANES_PREDICTORS = ("age", "sex", "ever_smoked", "bmi")
NHANES_CREDIT = (
    "Data: National Health and Nutrition Examination Survey 2017-2018, US National Center for "
    "Health Statistics (public domain), as recoded in Russ Poldrack's Python package nhanes. "
    "It is unweighted, so results describe this sample and not the US population."
)
CARCINOMA_ITEMS = tuple("ABCDEFG")

_EXPORTED = {
    "id": ("ResponseId", "Response ID"),
    "little_interest": ("Q1", "Little interest"),
    "feeling_down": ("Q2", "Feeling down"),
    "sleep_problems": ("Q3", "Sleep problems"),
    "tired": ("Q4", "Tiredness"),
    "appetite": ("Q5", "Appetite"),
    "bad_about_self": ("Q6", "Bad about self"),
    "concentration": ("Q7", "Concentration"),
    "slow_or_restless": ("Q8", "Slow or restless"),
    "self_harm_thoughts": ("Q9", "Thoughts of self-harm"),
    "snoring": ("Q10", "Snoring"),
    "told_doctor_sleep": ("Q11", "Told a doctor of poor sleep"),
    "daytime_sleepiness": ("Q12", "Daytime sleepiness"),
    "age": ("age", "Age"),
    "sex": ("sex", "Sex"),
    "ever_smoked": ("smoked", "Ever smoked"),
    "bmi": ("bmi", "BMI"),
    "vigorous_exercise": ("exercise", "Vigorous exercise"),
}


def nhanes() -> pd.DataFrame:
    """Depression and sleep in 5,533 adults of NHANES 2017-2018, indexed by its respondent number.

    The data is from the US National Center for Health Statistics, in the public domain, as
    recoded in Russ Poldrack's package ``nhanes``. It is **unweighted**: results describe this
    sample and not the US population. "Refused" and "Don't know" are missing.

    Returns
    -------
    DataFrame
        `NHANES_ITEMS`: the nine PHQ-9 questions (DPQ010 to DPQ090), ``snoring`` (SLQ030),
        ``told_doctor_sleep`` (SLQ050, ever told a doctor of trouble sleeping) and
        ``daytime_sleepiness`` (SLQ120). `NHANES_PREDICTORS`: ``age`` (80 means 80 or over),
        ``sex``, ``ever_smoked`` (100 cigarettes) and ``bmi``. Also ``vigorous_exercise`` (in
        leisure time) and ``income_to_poverty`` (5 means 5 or more).
    """
    return _read("nhanes.csv").set_index("id")


def write_nhanes_export(path: str | os.PathLike[str]) -> None:
    """Write :func:`nhanes` as a new CSV file, laid out as an online survey's export would be.

    The answers are real. The layout imitates that of Qualtrics: three rows of headings, and -99
    where a question went unanswered.
    """
    table = nhanes().reset_index()[list(_EXPORTED)].astype(object).fillna(-99)
    headings = [(*pair, json.dumps({"ImportId": pair[0]})) for pair in _EXPORTED.values()]
    with open(path, "x", encoding="utf-8", newline="") as file:
        table.set_axis(pd.MultiIndex.from_tuples(headings), axis=1).to_csv(file, index=False)


def carcinoma() -> pd.DataFrame:
    """Whether each of seven pathologists, ``A`` to ``G``, saw carcinoma on each of 118 slides.

    From Agresti (2002), *Categorical Data Analysis*, second edition, by way of R's poLCA.
    """
    table = _read("carcinoma.csv")
    slides = table.loc[table.index.repeat(table.pop("count"))]
    return slides.set_axis(pd.RangeIndex(1, len(slides) + 1, name="slide"))


def _read(name: str) -> pd.DataFrame:
    """A bundled table, with its worded columns as categories in their natural order."""
    with (files(__name__) / name).open("rb") as file:
        frame = pd.read_csv(file)
    for column in frame.select_dtypes(exclude="number"):
        words = frame[column].dropna().unique().tolist()
        frame[column] = pd.Categorical(frame[column], [words[at] for at in natural_order(words)])
    return frame
