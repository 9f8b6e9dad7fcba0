"""The updates of a chain, one to a file. ``sampling/plan.py`` puts them in order."""
