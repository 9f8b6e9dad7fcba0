"""Where a chain starts, and how it is tuned."""
