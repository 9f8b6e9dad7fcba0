import numpy as np
import pandas as pd

from bayeslcr import datasets
from bayeslcr.data.dataset import prepare


def test_nhanes_reads_in_natural_order():
    dataset = prepare(datasets.nhanes(), datasets.NHANES_ITEMS, datasets.NHANES_PREDICTORS)
    assert (len(dataset.index), dataset.answers.shape[1]) == (5533, 12)
    assert {item.answers for item in dataset.codebook.items} == {
        ("Not at all", "Several days", "More than half the days", "Nearly every day"),
        ("Never", "Rarely", "Occasionally", "Frequently"),
        ("No", "Yes"),
        ("Never", "Rarely", "Sometimes", "Often", "Almost always"),
    }


def test_nhanes_agrees_with_another_extract(shared):
    ours = prepare(datasets.nhanes(), datasets.NHANES_ITEMS, "age,sex,income_to_poverty")
    theirs = prepare(
        shared / "data/nhanes_phq9_sleep.csv", "DPQ0*,SLQ*", "RIDAGEYR,RIAGENDR,INDFMPIR"
    )
    np.testing.assert_array_equal(ours.answers, theirs.answers)
    matrices = (each.codebook.design.matrix(each.predictors) for each in (ours, theirs))
    np.testing.assert_allclose(*matrices, atol=1e-12)


def test_carcinoma_has_a_row_for_each_slide():
    ratings = datasets.carcinoma()
    assert ratings.shape == (118, 7)
    assert [(ratings == answer).all(axis=1).sum() for answer in ("No", "Yes")] == [34, 16]


def test_carcinoma_agrees_with_polca(shared):
    theirs = pd.read_csv(shared / "data/carcinoma.csv") - 1
    ours = prepare(datasets.carcinoma(), datasets.CARCINOMA_ITEMS).answers
    assert sorted(ours.tolist()) == sorted(theirs.to_numpy().tolist())
