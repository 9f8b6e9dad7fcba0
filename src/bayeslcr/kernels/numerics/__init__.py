"""Compiling, short vectors, small linear algebra and random variates."""
