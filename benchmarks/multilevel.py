"""Classes of the schools in the National Youth Tobacco Survey beside glca, and of many schools.

Our time is always that of the whole of ``bayeslcr.fit``, after compiling. Each large study is
fitted with every default, in a process of its own, so that its peak memory is its own.
"""

import cases
import scale
from transitions import spread

import bayeslcr

MODEL = {"groups": "group", "classes": 3, "group_classes": 2}
MAXIMA = {"": -1955.487, "female": -1951.879, "female,high_school": -1919.937}  # by the predictors
SIZES = [1_800, 18_000, 180_000]


def peers(options):
    path = options.data.parent / "studies" / "multilevel_nyts18.csv"
    data = cases.read(path)
    items = ",".join(data.filter(regex="^E"))
    for predictors, maximum in MAXIMA.items():
        programs = ["glca", "multilevLCA"][: 1 if predictors else 2] if options.rscript else []
        ours, theirs = [], {program: [] for program in programs}
        for seed in scale.seeds(options):
            fit, cpu, _ = cases.timed_fit(data, items, predictors or None, seed=seed, **MODEL)
            if not fit.diagnostics.converged:
                raise SystemExit(f"Our fit with the predictors {predictors!r} did not converge.")
            ours.append(cpu)
            for program, times in theirs.items():
                given = MODEL | {"program": program, "items": items, "seed": seed}
                given |= {"predictors": predictors} if predictors else {}
                found = cases.peer(options.rscript, "run_multilevel.R", path, **given)
                times.append(found["cpu_seconds"])
                if abs(found["log_likelihood"] - maximum) > 0.05:
                    print(f"{found['peer']} did not end at the maximum: {found}")
        print(f"Predictors {predictors or 'none'}: ours {spread(ours)} CPU s", flush=True)
        for program, times in theirs.items():
            ratios = [mine / other for mine, other in zip(ours, times, strict=True)]
            print(f"  {program} {spread(times)}; ratio {spread(ratios)}")


def schools(rows):
    return bayeslcr.simulate(7, rows)


def growth(options):
    for rows in SIZES:
        found = [
            scale.measured("multilevel.schools", [rows], {"groups": "group", "seed": seed})
            for seed in scale.seeds(options)
        ]
        scale.show(f"{rows:,} respondents in groups of 30", found)


CASES = {"peers": peers, "growth": growth}

if __name__ == "__main__":
    parsed = cases.options(__doc__, CASES)
    for name in parsed.cases:
        CASES[name](parsed)
