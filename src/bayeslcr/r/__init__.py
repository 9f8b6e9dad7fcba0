"""The Python side of the R package in ``r/``. It is internal, and may change."""
