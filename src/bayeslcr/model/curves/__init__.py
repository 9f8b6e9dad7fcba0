"""The emissions of a study of trajectories: their parameters, priors and distributions."""
