import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayeslcr.errors import InputError
from bayeslcr.posterior.partitions.distances import adjusted_rand_index, variation_of_information

MEASURES = [variation_of_information, adjusted_rand_index]
triples = st.lists(st.tuples(*[st.integers(-2, 3)] * 3), min_size=1, max_size=25)


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


@given(triples)
def test_variation_of_information_is_the_metric_of_its_definition(rows):
    a, b, c = zip(*rows, strict=True)
    distance = variation_of_information(a, b)
    joint = entropy([row[:2] for row in rows])
    assert distance == pytest.approx(2 * joint - entropy(a) - entropy(b), abs=1e-12)
    assert distance == variation_of_information(b, a)
    assert distance <= variation_of_information(a, c) + variation_of_information(c, b) + 1e-12
    assert variation_of_information(a, [f"class {-label}" for label in a]) == 0


@given(triples)
def test_adjusted_rand_index_counts_pairs(rows):
    a, b, _ = zip(*rows, strict=True)
    n = Counter((r[0] == s[0], r[1] == s[1]) for r, s in itertools.combinations(rows, 2))
    both, first, second, neither = n[1, 1], n[1, 0], n[0, 1], n[0, 0]
    scale = (both + first) * (first + neither) + (both + second) * (second + neither)
    expected = 2 * (both * neither - first * second) / scale if first or second else 1
    assert adjusted_rand_index(a, b) == pytest.approx(expected)


def test_many_rows_and_many_labels():
    rows = np.arange(400_000)
    assert variation_of_information(rows, rows // 2) == pytest.approx(1)
    assert adjusted_rand_index(rows % 2, rows % 4) == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_blank_rows_are_skipped(measure, dtype):
    a = pd.Series(["x", "x", None, "y", "y", "x", "", "None"], dtype=dtype)
    b = pd.Series([1, 1, 2, 2, 1, None, 2, 3], dtype="Int64", index=list("abcdefgh"))
    assert measure(a, b) == measure([0, 0, 1, 1, 2], [0, 0, 1, 0, 2])


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ([1, 2], [1, 2, 3], "2 and 3 rows"),
        ([1, None], [np.nan, 2], "No row"),
        ([], [], "No row"),
        ("class", [1], "one label for each row"),
        (pd.DataFrame({"a": [1, 2]}), [1, 2], "one column"),
        (pd.Series([1, 1, 2]), pd.Series([1, 1, 2])[::-1], "different orders"),
    ],
)
def test_mistakes_are_named(measure, a, b, cause):
    with pytest.raises(InputError, match=cause):
        measure(a, b)
