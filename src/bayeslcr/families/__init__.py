"""The distributions of single items. Each is one file, registered here under its type's name.

Every family is an exponential family. In class k, of K classes, an item's value y has

    log f_k(y) = sum_s eta_sk T_s(y) + log h(y),

where eta are the natural parameters, T the sufficient statistics and h the base measure. The log
normaliser is part of eta. A family never sees a row. It is given its (statistic, class) block of
the parameters and of eta, and the sums of T over each class's members.
"""

from bayeslcr.families.base import Family
from bayeslcr.families.categorical import Categorical
from bayeslcr.families.censored import Censored
from bayeslcr.families.negative_binomial import NegativeBinomial
from bayeslcr.families.normal import Normal
from bayeslcr.families.ordinal import Ordinal
from bayeslcr.families.poisson import Poisson

FAMILIES: dict[str, Family] = {
    "categorical": Categorical(),
    "ordinal": Ordinal(),
    "normal": Normal(),
    "poisson": Poisson(),
    "censored": Censored(),
    "negative_binomial": NegativeBinomial(),
}
