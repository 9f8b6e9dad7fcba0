"""The public functions, and the fit that they return."""
