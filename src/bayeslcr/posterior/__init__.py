"""From draws to tables, partitions, checks, predictions and saved files."""
