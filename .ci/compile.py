"""Fill the compile cache with the samplers that the demo does not use."""

import warnings

import bayeslcr

warnings.simplefilter("ignore", bayeslcr.ConvergenceWarning)
for predictors in (None, "x1"):
    bayeslcr.fit(bayeslcr.simulate(1, 50), "y*", predictors, draws=20, warmup=20, progress=False)
