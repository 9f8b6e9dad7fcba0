import numpy as np
import pytest
from oracle import exact

from bayeslcr import InputError, Priors, expected_classes
from bayeslcr.model.count_prior import occupied_prior


@pytest.mark.parametrize(
    ("classes", "changes"), [("auto", {}), ("dp", {}), ("dp", {"concentration": 2.0})]
)
def test_the_prior_on_the_count_is_the_posterior_given_no_answers(classes, changes):
    wanted = exact(
        np.full((6, 1), -1), [2], classes=classes, select="none", share_prior=1.5, **changes
    )
    ours = occupied_prior(
        Priors(max_classes=4, share_concentration=1.5, **changes), 6, classes == "dp"
    )
    np.testing.assert_allclose(ours[:4], wanted.class_count[:4], atol=1e-3)


def test_the_process_has_its_expected_count():
    chances = occupied_prior(Priors(concentration=1.5), 3000, True)
    assert chances @ np.arange(1, len(chances) + 1) == pytest.approx(expected_classes(3000, 1.5))


@pytest.mark.parametrize(
    "changes",
    [
        {"coefficient_sd": 0},
        {"coefficient_sd": {"age": -1}},
        {"coefficient_mean": float("nan")},
        {"answer_concentration": [1, "x"]},
        {"item_inclusion": 1},
        {"max_classes": 0},
        {"concentration": -2},
    ],
)
def test_impossible_priors_are_refused(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        Priors(**changes)
