"""A fit as a netCDF file, and its draws for ArviZ."""
