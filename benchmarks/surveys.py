"""Every default on real surveys, where "auto" finds many classes: time and verdict by seed."""

import cases

CASES = {
    "election": ("election.csv", cases.ELECTION, None),
    "election-predictors": ("election.csv", cases.ELECTION, cases.ELECTION_PREDICTORS),
    "bfi": ("bfi.csv", cases.BFI, None),
    "nhanes": ("nhanes_phq9_sleep.csv", cases.NHANES, None),
}

if __name__ == "__main__":
    options = cases.options(__doc__, CASES)
    for name in options.cases:
        file, items, predictors = CASES[name]
        for seed in range(1, options.seeds + 1):
            fit, cpu, _ = cases.timed_fit(
                cases.read(options.data / file), items, predictors, seed=seed
            )
            count = fit.class_count
            print(
                f"{name}, seed {seed}: {cpu:.0f} CPU s, P({count.idxmax()}) {count.max():.2f}. "
                f"{fit.diagnostics.verdict}",
                flush=True,
            )
