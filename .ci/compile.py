"""Fill the compile cache with the samplers that the demo does not use."""

import warnings

import bayeslcr

warnings.simplefilter("ignore", bayeslcr.ConvergenceWarning)
data = bayeslcr.simulate(1, 50)
for predictors in (None, "x1"):
    bayeslcr.fit(data, "y*", predictors, min_gain=0, draws=20, warmup=20, progress=False)
mixed = bayeslcr.simulate(3, 50)
bayeslcr.fit(mixed, "y*", classes=2, types=mixed.attrs["types"], draws=20, progress=False)
