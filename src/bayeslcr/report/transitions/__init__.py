"""The tables and statements of a latent transition analysis."""
