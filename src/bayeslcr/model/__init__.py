"""Priors, the specification of a fit, and simulation."""
