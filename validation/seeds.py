"""Does every seed find the three classes of sim2.csv, with an ARI of at least 0.65?

Run ``python validation/seeds.py --data FOLDER``. Runs have the default length. The exit status is
1 if a seed falls short, as judged by each row's most probable class.
"""

import sys

import pandas as pd
from harness import options, quiet_fit, show, spread, workers

import bayeslcr

LEAST_ARI = 0.65
PRIORS = {"default": bayeslcr.Priors(), "paper": bayeslcr.Priors.paper()}


def replicate(frame, priors, select, seed):
    fit = quiet_fit(frame, "y*", "x*", classes=3, select=select, priors=priors, seed=seed)
    result = {"converged": fit.diagnostics.converged}
    both = {"assigned": fit.assigned, "partition": fit.partition()}
    result["partition of 3"] = both["partition"].nunique() == 3
    for name, labels in both.items():
        index = bayeslcr.adjusted_rand_index(labels, frame["true_class"])
        result |= {name: labels.nunique() == 3 and index >= LEAST_ARI, f"{name} ARI": index}
    return result


def main():
    given, lines = options(__doc__, replicates=20, data=True).parse_args(), {}
    frame = pd.read_csv(given.data / "sim2.csv")
    with workers(given) as executor:
        for name, priors in PRIORS.items():
            for select in ("none", "both"):
                runs = spread(executor, replicate, given.replicates, frame, priors, select)
                indices = runs.select_dtypes(float)
                lines[name, select] = {
                    **runs.select_dtypes(bool).sum(),
                    **indices.min().add_prefix("least "),
                    **indices.max().add_prefix("most "),
                }
        table = pd.DataFrame.from_dict(lines, orient="index")
        show(f"Of {given.replicates} seeds, those that converge and meet the target", table, 3)
    return int(any(table["assigned"] < given.replicates))


if __name__ == "__main__":
    sys.exit(main())
