"""Which rows are the respondents to analyse."""
