"""The Children's Sleep Habits Questionnaire (Owens, Spirito and McGuinn 2000).

The scoring follows the paper behind this package and public scoring scripts. It has not been
checked against Owens's own scoring sheet.
"""

from bayeslcr.cshq.fitting import fit
from bayeslcr.cshq.instrument import ITEMS, SUBSCALES, TOPICS
from bayeslcr.cshq.scoring import answers, cutoff_counts, prevalence, score
from bayeslcr.cshq.simulation import simulate

__all__ = [
    "ITEMS",
    "SUBSCALES",
    "TOPICS",
    "answers",
    "cutoff_counts",
    "fit",
    "prevalence",
    "score",
    "simulate",
]
