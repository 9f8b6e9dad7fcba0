"""How a survey's respondents stand for its population: weights, strata and clusters."""
