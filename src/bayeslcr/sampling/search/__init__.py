"""The search for modes: the maxima of the likelihood, the rival solutions, and the count's rule."""
