"""Comparing numbers of classes."""
