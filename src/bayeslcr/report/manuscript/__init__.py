"""The parts of a manuscript, and how they are written for Word and for LaTeX."""
