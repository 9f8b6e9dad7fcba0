"""The sentences that every output opens with: the rows used, and the number of classes."""

from bayeslcr.data import shell
from bayeslcr.data.text import counted
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.wording import percent, probability
from bayeslcr.sampling.search.solutions import SERIOUS


def accounting(posterior: Posterior) -> str:
    """How many rows were used and how many were left out, and why."""
    source = posterior.provenance
    text = f"Used {source.rows_used:,} of {counted(source.rows, 'row')}"
    if source.respondents != source.rows_used:
        text += f", which stand for {source.respondents:,} respondents"
    reasons = [
        f"{count:,} {reason.replace('; ', ' and ')}"
        for reason, count in list(source.exclusions.items())[:4]
    ]
    reasons += ["and other reasons"] * (len(source.exclusions) > 4)
    if not reasons:
        return f"{text}; none excluded."
    return f"{text}; {source.rows - source.rows_used:,} excluded ({'; '.join(reasons)})."


def count_finding(posterior: Posterior) -> str:
    """What the data say about how many classes there are."""
    specification, count = posterior.specification, len(posterior.classes)
    if specification.chosen == 1:
        return f"There is no evidence of classes. {posterior.class_choice.attrs['verdict']}"
    if posterior.lacks_evidence:
        return (
            "There is no evidence of classes: the probability that they fit the answers better "
            f"than a single class is only {probability(posterior.class_evidence)}."
        )
    if specification.chosen:
        return posterior.class_choice.attrs["verdict"]
    probabilities = posterior.class_count
    if specification.fixed:
        text = f"The number of classes was set to {count}."
        if (full := probabilities[count]) < 0.95:
            text += (
                f" At least one of them is empty with probability {probability(1 - full)}, "
                "so fewer may do."
            )
        return text
    likeliest = probabilities.idxmax()
    text = (
        f"The most probable number of classes is {likeliest} (probability "
        f"{probability(probabilities.max())}), by the exact posterior of the number."
    )
    if count != likeliest:
        given = probabilities[count]
        text += f" These results take {count} as given (probability {probability(given)})."
    if specification.classes == "dp":
        text += " A Dirichlet process tends to add small classes as the sample grows."
    return text


def rival_finding(posterior: Posterior) -> str:
    """A caution if other solutions with as many classes have serious weight; else nothing."""
    table = posterior.solutions
    rivals = table.iloc[1:]
    if posterior.lacks_evidence or not len(rivals) or table["weight"].iloc[0] > 1 - SERIOUS:
        return ""
    return (
        f"Other solutions with {len(posterior.classes)} classes hold about "
        f"{percent(1 - table['weight'].iloc[0])} of the posterior, and the results leave them out. "
        f"The leading one puts {percent(rivals['moved'].iloc[0])} of respondents in another class."
    )


def taken_as_numbers(posterior: Posterior) -> list[str]:
    """A caution for each predictor whose few codes got one slope."""
    return [
        f"{own.name} has only {own.few_codes} values, and was taken as a number, with the same "
        f"effect for each step. If they stand for categories, fit again with "
        f"categorical={own.name!r} ({shell.option('categorical', own.name)})."
        for own in posterior.codebook.codes_taken_as_numbers
    ]
