"""Bayesian latent class analysis and regression for questionnaire data."""
