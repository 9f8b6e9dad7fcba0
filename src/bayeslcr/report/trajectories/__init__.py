"""What the outputs say and show of a study of trajectories."""
