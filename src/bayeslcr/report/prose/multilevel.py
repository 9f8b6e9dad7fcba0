"""The Results of a multilevel study."""

from collections.abc import Iterator

from bayeslcr.report.classes import has_classes
from bayeslcr.report.multilevel.statements import competing_divisions, compositions, near_numbers
from bayeslcr.report.multilevel.tables import ALL, has_group_classes, variation_frame
from bayeslcr.report.prose.paper import Paper, Part, Passage
from bayeslcr.report.wording import in_words, joined, series, share_text


def classes_of_groups(paper: Paper) -> Iterator[Passage]:
    view, groups = paper.view, paper.view.codebook.multilevel
    if not groups or not has_classes(view):
        return
    if cited := paper.cite("group models"):
        number = f"{in_words(groups.classes)} class{'es' * (groups.classes > 1)} of groups"
        near = series(map(in_words, near_numbers(view)))
        yield (
            Part.GROUPS,
            f"BIC was lowest with {number}{near and f', and nearly as low with {near}'}{cited}.",
        )
    if not has_group_classes(view):
        return
    sentences = [paper.pointer("groups", "their members' classes")]
    for h, size, members in compositions(view):
        shares = series((f"{share} were in {name}" for name, share in members), len(members))
        sentences.append(
            f"Group class {h} had {size} of the groups{shares and f'. Of their members, {shares}'}."
        )
    if (total := variation_frame(view).loc[ALL]).notna().all():
        mean, span = share_text(total)
        sentences.append(
            f"Overall, {mean} ({paper.interval} {span}) of the variance of class membership lay "
            "between the classes of groups."
        )
    yield Part.GROUPS, joined(*sentences, competing_divisions(view))
    yield (
        Part.LIMITATIONS,
        "Groups that differ continuously also give classes of groups, which are then bands of that "
        "variation and no distinct kinds.",
    )
