"""What respondents typed is never an item or a category, and is kept nowhere in a fit."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from bayeslcr.api.reading import read_study
from bayeslcr.data.recoding import recode
from bayeslcr.errors import InputError

SIZE = 150
PLAIN = pd.DataFrame({"q1": np.resize([1, 2, 3], SIZE), "q2": np.resize([1, 2], SIZE)})
WHOLLY_TYPED = {
    "one comment": ["SECRET my neighbour knows me"],
    "one word": ["SECRET"],
    "a few": [f"SECRET-{row}" for row in range(4)],
    "twice each": [f"SECRET remark by respondent {row // 2}" for row in range(8)],
    "everyone": [f"SECRET{row}@example.org" for row in range(SIZE)],
}
PARTLY_TYPED = ["Bus", "Car", "Bike"] * 49 + ["SECRET van", "SECRET I ride a red horse", None]


def with_cells(name, cells):
    return PLAIN.assign(**{name: pd.Series(cells, dtype=object)})


def kept(frame, **options):
    """The coded data, after checking all that a fit keeps apart from its rows."""
    dataset, provenance, attachments = read_study(frame, options)
    text = json.dumps([dataset.codebook.to_json(), asdict(provenance)])
    assert "secret" not in (text + attachments.outcomes.to_csv()).lower()
    return dataset


@pytest.mark.parametrize("cells", WHOLLY_TYPED.values(), ids=WHOLLY_TYPED)
@pytest.mark.parametrize("name", ["q3", "q3_TEXT"])
def test_a_column_of_text_has_no_part(name, cells):
    frame = with_cells(name, cells)
    for typed in (frame, frame.astype({name: "category"})):
        codebook = kept(typed, items="q*").codebook
        assert [(own.name, own.answer) for own in codebook.set_aside] == [(name, None)]
    for role in ({"items": f"q1,{name}"}, {"predictors": name}, {"outcomes": name}):
        for declared in ({}, {"categorical": name} if "items" not in role else {}):
            with pytest.raises(InputError, match="free text"):
                kept(frame, **{"items": "q1,q2"} | role | declared)


@pytest.mark.parametrize("role", ["items", "predictors", "outcomes"])
def test_text_among_answers_is_declared_without_being_named(role):
    frame, options = with_cells("travel", PARTLY_TYPED), {"items": "q1"} | {role: "travel"}
    with pytest.raises(InputError, match=r'--missing "travel=\(rare\)"\n') as stop:
        kept(frame, **options)
    assert "SECRET" not in "".join(str(stop.value).splitlines()[-3:])
    for option in ("missing", "real"):
        kept(frame, **options, **{option: {"travel": "(rare)"}})


def test_new_rows_have_their_text_pooled_too():
    frame = with_cells("travel", PARTLY_TYPED)
    codebook = kept(frame, items="travel", real=["(rare)"]).codebook
    assert codebook.items[0].answers == ("Bike", "Bus", "Car", "(rare)")
    new = pd.DataFrame({"travel": ["car", "by balloon"]})
    assert recode(codebook, new).answers.ravel().tolist() == [2, 3]


def test_a_lone_answer_is_not_quoted():
    (item,) = kept(with_cells("q3", [4]), items="q*").codebook.set_aside
    assert (item.reason, item.answer) == ("fewer than 5 respondents answered it", None)


def test_rare_answers_that_were_on_offer_stay():
    long = "Nur an wenigen Tagen im Monat"
    frame = pd.DataFrame(
        {
            "q1": ["Nie", "Oft"] * 74 + ["Nie", long],
            "q2": np.resize(["Nie", "Oft", long], SIZE),
            "q3": ["Never", "Often"] * 74 + ["Always", "Other"],
        }
    )
    assert [len(item.answers) for item in kept(frame, items="q*").codebook.items] == [3, 3, 4]
