"""How a fit's file was laid out, so that new rows are read in the same way."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Layout:
    """The options that act on a table before any column is read as an item or a predictor.

    Attributes
    ----------
    header, decimal, where
        As the user gave them.
    ticks
        The names of the columns that are tick boxes.
    split
        For each column of lists, its options.
    missing, real
        The codes declared for the columns in `where`, `ticks` and `split`.
    wide
        For each column that was stacked from a wide file, the name of its sources, such as
        ``sad_{wave}``.
    """

    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    where: str | None = None
    ticks: tuple[str, ...] = ()
    split: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    missing: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    real: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    wide: dict[str, str] = field(default_factory=dict, hash=False)
