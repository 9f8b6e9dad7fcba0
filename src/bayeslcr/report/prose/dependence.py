"""The Results on the terms for local dependence."""

from collections.abc import Iterator

import pandas as pd

from bayeslcr.report.local_dependence import UNCLEAR, common_loading, excludes_zero, profile_meaning
from bayeslcr.report.prose.paper import Paper, Part, Passage, some
from bayeslcr.report.wording import joined, probability, share_text


def local_dependence(paper: Paper) -> Iterator[Passage]:
    view, shown = paper.view, paper.shown
    if not (dependence := view.codebook.dependence):
        return
    tables, sentences = view.dependence, [paper.pointer("dependence", "the local dependence")]
    if dependence.has_common_loading:
        mean, span = common_loading(view)
        sentences.append(f"The common loading on the trait was {mean} ({paper.interval} {span}).")
    elif dependence.trait:
        clear = excludes_zero(tables.loadings)
        sentences.append(
            f"The interval of the loading on the trait excluded zero for {clear.sum():,} "
            f"of the {len(clear):,} ordered items."
        )
    if dependence.pairs:
        clear = excludes_zero(tables.pair_effects).groupby(["item", "other"], sort=False).any()
        for chosen, finding in ((clear, "a clear"), (~clear, "no clear")):
            if pairs := some(f"{shown(a)} with {shown(b)}" for a, b in clear.index[chosen]):
                sentences.append(f"Within classes, there was {finding} association of {pairs}.")
    if dependence.direct:
        inclusion = tables.direct_inclusion.sort_values(ascending=False)
        sentences += _direct_effects(paper, inclusion)
        if (inclusion >= 0.5).mean() > 0.5:
            groups = "waves" if view.codebook.has_direct_waves else "groups"
            text = f"Most items worked differently between {groups}"
            yield Part.LIMITATIONS, f"{text}, whose classes are hard to compare."
    if dependence.outliers:
        mean, span = share_text(tables.outlier_share, 1)
        sentences.append(
            f"An estimated {mean} ({paper.interval} {span}) answered at random, and the profiles "
            "exclude them."
        )
    yield Part.CLASSES, joined(*sentences, profile_meaning(view))


def _direct_effects(paper: Paper, inclusion: pd.Series) -> Iterator[str]:
    def named(chosen: pd.Series) -> str:
        pairs = inclusion[chosen].items()
        return some(f"{paper.shown(str(item))} (probability {probability(p)})" for item, p in pairs)

    group = paper.shown(str(paper.view.codebook.dependence.direct))
    yield f"A direct effect of {group} was likely on {named(inclusion >= 0.5) or 'no item'}."
    if unclear := named(inclusion.between(UNCLEAR, 0.5, "left")):
        yield f"The evidence was inconclusive for {unclear}."
