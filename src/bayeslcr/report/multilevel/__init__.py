"""The tables and the sentences of a multilevel study."""
