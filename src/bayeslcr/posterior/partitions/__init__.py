"""Partitions of the respondents: the best one, its credible ball, and their distances."""
