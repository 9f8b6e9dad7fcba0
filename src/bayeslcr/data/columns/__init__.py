"""Cells to answers and numbers: their levels, their order, and doubtful values."""
