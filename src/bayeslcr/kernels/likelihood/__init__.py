"""The pass over the rows, which gives the likelihood with the labels summed out."""
