"""Trajectories of the PAQUID cohort beside lcmm and flexmix, and of large cohorts.

Our time is always that of the whole of ``bayeslcr.fit``, after compiling. Each large cohort is
fitted with every default, in a process of its own, so that its peak memory is its own.
"""

import cases
import scale
from transitions import spread

import bayeslcr

COHORT = {"types": "normal", "id": "id", "time": "time"}
# Each peer's model, in our options, and its maximum log likelihood.
MODELS = (
    ("flexmix", {"classes": 3, "random": "none", "covariance": "diagonal"}, -6081.648),
    ("lcmm", {"classes": 3, "random": "none"}, -6098.990),
    ("lcmm", {"classes": 3, "random": "intercept"}, -5991.516),
    ("lcmm", {"classes": 2, "random": "slope"}, -5997.456),
)
SIZES = [35_000, 350_000]


def peers(options):
    path = options.data.parent / "studies" / "trajectory_paquid.csv"
    data = cases.read(path)
    for program, model, maximum in MODELS:
        ours, theirs = [], []
        for seed in scale.seeds(options):
            fit, cpu, _ = cases.timed_fit(data, "y", seed=seed, **COHORT, **model)
            if not fit.diagnostics.converged:
                raise SystemExit(f"Our fit with {model} did not converge.")
            ours.append(cpu)
            if options.rscript:
                given = {"program": program, "item": "y", "id": "id", "time": "time", "seed": seed}
                given |= {name: model[name] for name in ("classes", "random")}
                found = cases.peer(options.rscript, "run_trajectories.R", path, **given)
                theirs.append(found["cpu_seconds"])
                if found["log_likelihood"] < maximum - 0.05:
                    print(f"{found['peer']} stopped short of the maximum: {found}")
        print(f"{model}: ours {spread(ours)} CPU s", flush=True)
        if theirs:
            ratios = [mine / other for mine, other in zip(ours, theirs, strict=True)]
            print(
                f"  {program} {spread(theirs)}; ratio {spread(ratios)}; the target is at most 0.2"
            )


def cohort(people):
    return bayeslcr.simulate(6, people)


def growth(options):
    for people in SIZES:
        found = [
            scale.measured("trajectories.cohort", [people], COHORT | {"seed": seed})
            for seed in scale.seeds(options)
        ]
        for run in found:
            run["CPU s per million visits"] = 1e6 * run["cpu"] / (5 * people)
        scale.show(f"{people:,} people by 5 visits", found)


CASES = {"peers": peers, "growth": growth}

if __name__ == "__main__":
    parsed = cases.options(__doc__, CASES)
    for name in parsed.cases:
        CASES[name](parsed)
