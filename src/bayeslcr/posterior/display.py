"""The names under which columns are shown. They change no table's index, and no number."""

from collections import Counter
from collections.abc import Iterator, Mapping

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.options.names import Names
from bayeslcr.data.text import listed, quoted
from bayeslcr.errors import InputError
from bayeslcr.posterior.attachments import Attachments


def level_name(column: str, level: str) -> str:
    return f"{column}[{level}]"


def _nameable(codebook: Codebook, attachments: Attachments) -> Iterator[str]:
    yield from (column.name for column in (*codebook.columns, *codebook.set_aside))
    yield from (factor.name for term in codebook.terms for factor in term.factors)
    yield from (subscale.name for subscale in attachments.subscales)
    for variable in (*codebook.design.variables, *codebook.waves.design.variables):
        yield from (level_name(variable.name, level) for level in variable.levels or ())
    for frame in (attachments.outcomes, attachments.survival, attachments.covariates):
        yield from frame
        for name, column in frame.select_dtypes("category").items():
            yield from (level_name(name, level) for level in column.cat.categories)


def matched_labels(
    labels: Mapping[str, str], codebook: Codebook, attachments: Attachments
) -> dict[str, str]:
    """Key display names by the fit's spelling of each column, and skip those that it lacks."""
    names = Names(list(dict.fromkeys(_nameable(codebook, attachments))))
    return {names.names[names.position(name)]: labels[name] for name in labels if name in names}


def check_labels(labels: Mapping[str, str], codebook: Codebook, attachments: Attachments) -> None:
    """Refuse a label for something that the fit lacks, or one that two columns would share."""
    names = Names(list(dict.fromkeys(_nameable(codebook, attachments))))
    for name in labels:
        if name not in names:
            advice = names.suggestion(name)
            if (column := name.partition("[")[0]) in names and f"{column}[" not in advice:
                advice = (
                    "Only a column that is in categorical= (--categorical) has coded categories."
                )
            raise InputError(
                f"labels= (--labels) names {quoted(name)}, which is not an item, a predictor, an "
                f"outcome or a category such as 'sex[2]' in this fit. {advice}"
            )
    matched = matched_labels(labels, codebook, attachments)
    shown = {column.name: matched.get(column.name, column.name) for column in codebook.columns}
    for text, count in Counter(shown.values()).items():
        if count > 1:
            alike = listed(name for name, label in shown.items() if label == text)
            raise InputError(
                f"{alike} would all be shown as {quoted(text)}. Give each its label label."
            )
