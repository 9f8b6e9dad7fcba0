"""What the user asked to have read, and the stop that suggests what else to ask."""
