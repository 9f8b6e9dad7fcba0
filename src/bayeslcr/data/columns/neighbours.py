"""What the other items show about the answers on offer."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from bayeslcr.data.limits import MAX_ANSWERS
from bayeslcr.data.sources.table import Column
from bayeslcr.data.text import NUMBER, fold, key


def stem(name: str) -> str:
    """What the names of a family of questions share: ``dpq`` for ``DPQ010``."""
    return re.split(r"[\d_\[]| - ", fold(name))[0].strip()


class Neighbours:
    """The values of all the items. They are read only if a doubt about one item calls for them."""

    def __init__(self, columns: Callable[[], Iterable[Column]] = tuple) -> None:
        self._columns = columns

    @cached_property
    def by_item(self) -> dict[str, Counter[str]]:
        """For each item, how many respondents gave each value, by its key."""
        found: dict[str, Counter[str]] = {}
        for column in self._columns():
            counts = found.setdefault(column.name, Counter())
            if len(set(column.values.tolist())) <= 10 * MAX_ANSWERS:
                for value, count in zip(
                    column.values.tolist(), column.tally().tolist(), strict=True
                ):
                    counts[key(value)] += count
        return found

    @cached_property
    def everywhere(self) -> Counter[str]:
        """How often each value was given, over all the items."""
        total: Counter[str] = Counter()
        for counts in self.by_item.values():
            total.update(counts)
        return total

    @cached_property
    def _steps(self) -> dict[str, dict[float, float]]:
        families: dict[str, list[Counter[str]]] = defaultdict(list)
        for name, counts in self.by_item.items():
            families[stem(name)].append(counts)
        steps = {}
        for family, members in families.items():
            holders = Counter(own for counts in members for own in counts if NUMBER.fullmatch(own))
            steps[family] = {float(own): count / len(members) for own, count in holders.items()}
        return steps

    def steps(self, name: str) -> dict[float, float]:
        """For each number, the share of this item's family that has it."""
        return self._steps.get(stem(name), {})
