"""The models of single items. Each is one file, and is registered here under its type's name."""

from bayeslcr.families.base import Family
from bayeslcr.families.categorical import Categorical
from bayeslcr.families.normal import Normal
from bayeslcr.families.ordinal import Ordinal
from bayeslcr.families.poisson import Poisson

FAMILIES: dict[str, Family] = {
    "categorical": Categorical(),
    "ordinal": Ordinal(),
    "normal": Normal(),
    "poisson": Poisson(),
}
