"""The ``bayeslcr`` command."""
