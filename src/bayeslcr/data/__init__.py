"""Files and frames to coded answers, a design matrix and exclusions."""
