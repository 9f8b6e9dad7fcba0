"""Plots, the printed summary and the HTML report."""
