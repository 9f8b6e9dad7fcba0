"""How often the bootstrap likelihood-ratio test rejects a true number of classes, and a false one.

Run ``python validation/bootstrap.py``. Each data set has 300 rows, with a tenth of the answers
missing. The test is that of ``compare``, without its posterior fits. Its level does not depend on
the number of bootstrap replicates, so it has 19, and the time goes into more data sets.
"""

import numpy as np
import pandas as pd
from harness import options, show, spread, workers

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.class_count.bootstrap import bootstrap_p
from bayeslcr.sampling.search.search import Search

ROWS, MISSING = 300, 0.1


def no_classes(seed):
    rng = np.random.default_rng(seed)
    answers = pd.DataFrame(rng.choice(3, (ROWS, 8), p=[0.6, 0.3, 0.1])).add_prefix("y")
    return answers.mask(rng.random(answers.shape) < MISSING), {}


def two_classes(seed):
    return bayeslcr.simulate(1, ROWS, seed, missing=MISSING), {"predictors": "x1"}


def mixed_items(seed):
    data = bayeslcr.simulate(3, ROWS, seed, missing=MISSING)
    return data, {"types": data.attrs["types"]}


# Each case's data, and the number of classes that is tested against one fewer.
CASES = {
    "one class": (no_classes, 2),
    "two classes and a predictor": (two_classes, 3),
    "three classes, items of four types": (mixed_items, 4),
    "false: one class where there are two": (two_classes, 2),
}


def p_value(case, replicates, seed):
    make, classes = CASES[case]
    data, given = make(seed)
    study = Study.of(data, "y*", select="none", seed=seed, **given)
    search = Search(study.dataset, study.specification, None)
    return {"p": bootstrap_p(study.dataset, study.specification, search, classes, replicates, None)}


def main():
    parser = options(__doc__, 1000)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    given = parser.parse_args()
    rows = {}
    with workers(given) as executor:
        for case in given.cases:
            count = given.replicates // (50 if case.startswith("false") else 1)
            found = spread(executor, p_value, count, case, 19)["p"]
            rows[case] = {"data sets": count, "mean p": found.mean()}
            rows[case] |= {f"p <= {level}": (found <= level).mean() for level in (0.05, 0.1)}
        show("The share of data sets in which the null was rejected", pd.DataFrame(rows).T, 3)


if __name__ == "__main__":
    main()
