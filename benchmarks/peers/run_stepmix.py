"""Time StepMix's one-step maximum likelihood fit of a latent class regression."""

import argparse
import json
import time
from importlib.metadata import version

import pandas as pd
from stepmix.stepmix import StepMix
from threadpoolctl import threadpool_limits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv")
    parser.add_argument("--items", required=True, type=lambda text: text.split(","))
    parser.add_argument("--predictors", required=True, type=lambda text: text.split(","))
    parser.add_argument("--classes", required=True, type=int)
    parser.add_argument("--starts", default=10, type=int)
    parser.add_argument("--seed", default=1, type=int)
    options = parser.parse_args()

    data = pd.read_csv(options.csv, keep_default_na=False, na_values=[""])
    data = data.dropna(subset=options.predictors).dropna(subset=options.items, how="all")
    codes = data[options.items].apply(lambda item: item.astype("category").cat.codes)
    answers = codes.where(codes >= 0).to_numpy(float)
    predictors = data[options.predictors].to_numpy(float)
    model = StepMix(
        n_components=options.classes,
        measurement="categorical_nan" if (codes < 0).any(axis=None) else "categorical",
        structural="covariate",
        n_init=options.starts,
        random_state=options.seed,
        progress_bar=0,
    )
    threadpool_limits(1)  # Idle BLAS threads spin, which would count as the peer's CPU time.
    started = time.process_time()
    model.fit(answers, predictors)
    result = {
        "peer": f"StepMix {version('stepmix')}",
        "rows": len(data),
        "cpu_seconds": time.process_time() - started,
        "log_likelihood": model.score(answers, predictors) * len(data),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
