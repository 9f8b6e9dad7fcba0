"""Bayesian latent class analysis and regression for questionnaire data.

Names are imported on first use, so that ``bayeslcr --help`` does not wait for NumPy and Numba.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
