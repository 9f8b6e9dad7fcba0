"""The family behind a measured type."""

from bayeslcr.families import FAMILIES
from bayeslcr.families.base import Measured


def measured_family(kind: str) -> Measured:
    """That of a type which `ITEM_TYPES` calls measured."""
    family = FAMILIES[kind]
    assert isinstance(family, Measured)
    return family
