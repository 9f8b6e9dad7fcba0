"""Compiled steps. They see arrays only, and take their randomness first."""
