"""The scales of a predictor term's prior. This file imports nothing, so that any layer may."""

SCALES = (0.4, 1.0, 2.5)  # a term's prior sd is one of these, unless it is given
