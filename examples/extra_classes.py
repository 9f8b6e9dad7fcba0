"""With three true classes, what do the Dirichlet process and "auto" put on more than three?

Run ``python examples/extra_classes.py``. The data are the paper's simulation 2, without predictors.
"""

import sys
from pathlib import Path

import pandas as pd

import bayeslcr

sys.path.append(str(Path(__file__).resolve().parents[1] / "validation"))
from harness import options, quiet_fit, show, spread, workers


def replicate(rows, classes, seed):
    frame = bayeslcr.simulate(2, rows, seed)
    fit = quiet_fit(frame, "y*", classes=classes, min_gain=0, seed=seed)
    return {
        "fewer": fit.class_count.loc[:2].sum(),
        "three": fit.class_count.get(3, 0.0),
        "more": fit.class_count.loc[4:].sum(),
        "converged": fit.diagnostics.converged,
    }


def main():
    parser = options(__doc__, replicates=5)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 800, 3200])
    given, lines = parser.parse_args(), {}
    with workers(given) as executor:
        for classes in ("dp", "auto"):
            for rows in given.rows:
                runs = spread(executor, replicate, given.replicates, rows, classes)
                runs = runs[runs["converged"]]
                lines[classes, rows] = {
                    **runs[["fewer", "three", "more"]].mean(),
                    "least more": runs["more"].min(),
                    "most more": runs["more"].max(),
                    "converged": len(runs),
                }
        table = pd.DataFrame.from_dict(lines, orient="index")
        show(f"Posterior probabilities, over the converged runs among {given.replicates}", table)


if __name__ == "__main__":
    main()
