"""The printed summary."""

import textwrap

import pandas as pd

from bayeslcr.data import shell
from bayeslcr.data.text import counted, printable
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.wording import probability

_WIDTH = 100
_MOST_PROFILE_ROWS = 60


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
    specification, count, probabilities = (
        posterior.specification,
        len(posterior.classes),
        posterior.class_count,
    )
    if posterior.lacks_evidence:
        return (
            "There is no evidence of classes: the probability that they fit the answers better "
            f"than a single class is only {probability(posterior.class_evidence)}."
        )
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
        f"{probability(probabilities.max())})."
    )
    if count != likeliest:
        given = probabilities[count]
        text += f" These results take {count} as given (probability {probability(given)})."
    if specification.classes == "dp":
        text += " A Dirichlet process tends to add small classes as the sample grows."
    return text


def taken_as_numbers(posterior: Posterior) -> list[str]:
    """A caution for each predictor whose few codes got one slope."""
    return [
        f"{own.name} has only {own.few_codes} values, and was taken as a number, with the same "
        f"effect for each step. If they stand for categories, fit again with "
        f"categorical={own.name!r} ({shell.option('categorical', own.name)})."
        for own in posterior.codebook.codes_taken_as_numbers
    ]


def summary_text(posterior: Posterior) -> str:
    lead = [posterior.diagnostics.verdict, accounting(posterior), posterior.provenance.note]
    lead += [f"Set aside {item.name}: {item.reason}." for item in posterior.codebook.set_aside]
    lead += taken_as_numbers(posterior)
    lead.append(count_finding(posterior))
    parts = ["\n".join(textwrap.fill(printable(line), _WIDTH) for line in lead if line)]
    specification, classes = posterior.specification, posterior.classes

    def add(title: str, table: pd.DataFrame, digits: str = "{:.2f}") -> None:
        table = table.rename(index=printable, columns=printable)
        text = table.to_string(float_format=digits.format, na_rep="", line_width=_WIDTH)
        parts.append(f"{printable(title)}\n{text}")

    if not specification.fixed:
        counts = posterior.class_count
        add("Number of classes", counts[counts >= 0.005].to_frame().T)
    if posterior.lacks_evidence:
        return "\n\n".join(parts)
    add("Class shares, with 95% intervals", posterior.shares, "{:.3f}")
    profiles = posterior.profiles["mean"].unstack("class", sort=False)
    if len(profiles) <= _MOST_PROFILE_ROWS:
        add("Answer probabilities by class", profiles)
    else:
        gaps = (profiles.max(axis=1) - profiles.min(axis=1)).fillna(0).groupby("item", sort=False)
        widest = gaps.idxmax()[gaps.max().nlargest(_MOST_PROFILE_ROWS // 3).index]
        add(
            "The answers that differ most between classes (the profiles table has all)",
            profiles.loc[list(widest)],
        )
    if specification.selects_items:
        parts.append(_inclusion("Items", posterior.item_inclusion))
    if specification.selects_predictors and posterior.codebook.design.terms:
        parts.append(_inclusion("Predictors", posterior.predictor_inclusion))
    if len(coefficients := posterior.coefficients):
        shown = ["mean", "sd", "lower", "upper", "odds_ratio"] + [
            "inclusion"
        ] * specification.selects_predictors
        add(
            f"Log odds of each class against class {classes[posterior.reference]}",
            coefficients[shown],
            "{:.3g}",
        )
    return "\n\n".join(parts)


def _inclusion(title: str, probabilities: pd.Series) -> str:
    lines = [f"{title}, with the probability that each matters"]
    for label, chosen in (("In:  ", probabilities >= 0.5), ("Out: ", probabilities < 0.5)):
        entries = [
            f"{printable(name)} ({value:.2f})" for name, value in probabilities[chosen].items()
        ]
        if len(entries) > _MOST_PROFILE_ROWS:
            entries[_MOST_PROFILE_ROWS:] = [f"and {len(entries) - _MOST_PROFILE_ROWS:,} more"]
        if entries:
            lines.append(
                textwrap.fill(
                    ", ".join(entries), _WIDTH, initial_indent=label, subsequent_indent=" " * 5
                )
            )
    return "\n".join(lines)
