"""Formulas and the design matrix."""
