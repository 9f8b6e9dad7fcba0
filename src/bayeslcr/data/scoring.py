"""Stop before a guessed order of answers enters a score or a model."""

from collections.abc import Collection, Sequence

from bayeslcr.data.codebook import Item
from bayeslcr.data.columns.amounts import time_ranks
from bayeslcr.data.columns.wording import is_aside
from bayeslcr.data.options.codes import spelled
from bayeslcr.data.options.doubts import Doubt
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.text import key, listed, quoted


def order_doubts(items: Sequence[Item]) -> list[Doubt]:
    """A doubt for each of a subscale's items whose order is not certain.

    A remedy lists answers only where their order can be worked out, as it may be pasted unread.
    """
    doubts = (order_doubt(item, items, "A subscale") for item in items if not item.ordered)
    return list(filter(None, doubts))


def order_doubt(
    item: Item, items: Sequence[Item], needed_by: str, vouched: Collection[str] = ()
) -> Doubt | None:
    """Give any doubt about one item's order, among `items` that may offer the same answers.

    An answer such as "Don't know" has a score only between other steps, or if it is `vouched` for.
    """
    name = quoted(item.name)
    steps = [at for at, answer in enumerate(item.answers) if not is_aside(key(answer))]
    scored = item.answers[steps[0] : steps[-1]] if steps and item.ordered else ()
    others = (
        answer for answer in item.answers if answer not in scored and key(answer) not in vouched
    )
    if asides := tuple(answer for answer in others if is_aside(key(answer))):
        return Doubt(
            f"{needed_by} has no score for {listed(asides)} in {name}.",
            Remedy("missing", item.name, asides),
            "The options below count such an answer as missing. To score it, list all the "
            "answers from lowest to highest in answers= (--answers). At either end of an ordinal "
            "item, name it in real= (--real) too.",
        )
    if item.ordered:
        return None
    # Scores need every step, and nobody may have chosen one of them in this item.
    given = set(map(key, item.answers))
    fuller = [other.answers for other in items if given <= set(map(key, other.answers))]
    answers = max([item.answers, *fuller], key=len)
    finding = f"{needed_by} needs the order of the answers to {name}, which is not certain."
    if ranks := time_ranks([key(answer) for answer in answers]):
        rising = tuple(answer for _, answer in sorted(zip(ranks, answers, strict=True)))
        advice = "The options below put the answers in order of the times that they name."
        return Doubt(finding, Remedy("answers", item.name, rising), advice)
    form = spelled("answers", item.name, ["LOWEST", "...", "HIGHEST"])
    return Doubt(
        f"{finding} In no order, they are {listed(answers, len(answers))}.",
        otherwise=f"List them from lowest to highest, in the form {form}. In place of a name, a "
        "pattern such as q* declares several items at once.",
        others=(Remedy("answers", item.name, tuple(answers)),),
    )
