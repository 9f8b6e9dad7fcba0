"""Files and frames to a table of cells."""
