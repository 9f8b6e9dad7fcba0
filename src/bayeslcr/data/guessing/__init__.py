"""What ``inspect`` makes of a file that it is told nothing about."""
