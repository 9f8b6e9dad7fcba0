"""The model's parts: named parameters, and a structure whose units are not rows."""

import numpy as np

import bayeslcr
from bayeslcr.data.dataset import prepare
from bayeslcr.data.dependence_matching import with_requested_dependence
from bayeslcr.data.options.request import Request
from bayeslcr.model.model import Model


def test_the_blocks_of_parameters_are_named_and_follow_each_other():
    data = bayeslcr.simulate(1, 200).assign(group=np.arange(200) % 3)
    dataset = prepare(data, "y1,y2,y3", "x1,group", categorical="group")
    model = Model.of(with_requested_dependence(dataset, Request.of(trait=True, direct="group")))
    assert {name: (span.start, span.stop) for name, span in model.spans.items()} == {
        "item[y1]": (0, 4),
        "item[y2]": (4, 8),
        "item[y3]": (8, 12),
        "effects": (12, 17),  # three loadings, and two contrasts of the groups' trait means
        "direct_effects[y1]": (17, 19),
        "direct_effects[y2]": (19, 21),
        "direct_effects[y3]": (21, 23),
        "coefficients": (23, 27),
    }
    assert [block.is_tied for block in model.blocks] == [False] * 3 + [True] * 4 + [False]
