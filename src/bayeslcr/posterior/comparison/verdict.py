"""What a table that compares numbers of classes says, in words."""

import pandas as pd

from bayeslcr.class_count.transition_choice import TransitionChoice
from bayeslcr.data.waves import Waves
from bayeslcr.errors import InputError
from bayeslcr.posterior.attachments import ExtraTable

COLUMNS = [
    "log_likelihood",
    "replicated",
    "parameters",
    "aic",
    "bic",
    "adjusted_bic",
    "gain",
    "relative_gain",
    "loo",
    "loo_se",
    "loo_difference",
    "loo_difference_se",
    "bad_pareto_k",
    "entropy",
    "smallest_class",
    "probability",
    "recommended",
    "converged",
    "probability_converged",
    "respondents",
]

_LEVEL = 0.05


def row_names(table: pd.DataFrame) -> pd.Index:
    """Name each row by its number of classes, with any structure, as in "3 (shared)"."""
    if table.index.nlevels == 1:
        return table.index
    return pd.Index([f"{classes} ({covariance})" for covariance, classes in table.index])


def verdict(table: pd.DataFrame) -> str:
    """State any failures to converge, the recommendation and each criterion, and then cautions.

    Where structures are compared, the bootstrap tests are read for the recommended one's, or the
    last, and no criterion can favour a solution that has collapsed.
    """
    tested = table
    if table.index.nlevels > 1:
        tested = table.loc[(table.index[table["recommended"]].tolist() or [table.index[-1]])[0][0]]
    table = table.set_axis(row_names(table))
    is_sound = ~table["collapsed"] if "collapsed" in table else table["respondents"] > 0
    sound = table[is_sound]

    def counts(chosen: pd.Series) -> str:
        return ", ".join(map(str, table.index[chosen]))

    sentences = []
    probability = table["probability"]
    if (failed := ~table["converged"]).any():
        sentences.append(
            f"NOT CONVERGED with {counts(failed)} classes: do not report loo, entropy or "
            "smallest_class there. That is common when the data fit several solutions about "
            "equally."
        )
    if probability.notna().any() and not table["probability_converged"].all():
        sentences.append(
            "NOT CONVERGED in inferring the number of classes: do not report probability."
        )
    sentences += [table.attrs["recommendation"]] if "recommendation" in table.attrs else []
    sentences.append(
        f"The number of classes with the lowest {_adjusted(table)}BIC is {sound['bic'].idxmin()}, "
        f"adjusted BIC {sound['adjusted_bic'].idxmin()} and AIC {sound['aic'].idxmin()}."
    )
    if not is_sound.all():
        sentences.append(
            f"That passes over {counts(~is_sound)}, in which a class collapsed onto tied values."
        )
    if "bootstrap_p" in tested and tested["bootstrap_p"].notna().any():
        sentences.append(_bootstrap_finding(tested["bootstrap_p"].dropna()))
    if sound["loo"].notna().any():
        best = sound["loo"].idxmax()
        doubt = ", but that fit did not converge" if failed[best] else ""
        sentences.append(f"LOO, where higher is better, is highest at {best}{doubt}.")
    if probability.notna().any() and (rest := 1 - probability.sum()) >= 0.05:
        sentences.append(f"Numbers outside this table have probability {rest:.2f}.")
    if (once := table["replicated"] < 2).any():
        sentences.append(
            f"With {counts(once)} classes only one start reached the best log-likelihood, so a "
            "higher one may exist."
        )
    if (unstable := table["bad_pareto_k"] > 0).any():
        sentences.append(
            f"With {counts(unstable)} classes some respondents have a high Pareto k, so loo is "
            "less reliable."
        )
    return " ".join(sentences)


def panel_sentences(waves: Waves, choice: TransitionChoice | None) -> str:
    """State a panel study's form of transitions, and what its criteria count."""
    counting = "BIC and LOO count people, and entropy is over the waves that they attended."
    if waves.intervals == 1:
        return counting
    form = "a transition matrix for each interval" if waves.by_wave else "constant transitions"
    if choice and choice.classes > 1:
        form += f", as a likelihood-ratio test chose with {choice.classes} classes"
    return f"Every row has {form}. {counting}"


def _adjusted(table: pd.DataFrame) -> str:
    return "design-adjusted " if "design_effect" in table else ""


def _bootstrap_finding(p_values: pd.Series) -> str:
    """Read the tests upwards, as far as the first that is not significant."""
    not_significant = p_values[p_values > _LEVEL]
    if len(not_significant):
        first = not_significant.index[0]
        return (
            f"By the bootstrap likelihood-ratio test, class {first} is the first to add no more "
            f"than chance (p = {p_values[first]:.2f})."
        )
    return (
        "By the bootstrap likelihood-ratio test, every class in the table adds more than chance. "
        "That is usual when items are not quite independent within classes, and then does not "
        "settle the number."
    )


def _methods(table: pd.DataFrame) -> str:
    text = (
        f"We compared numbers of classes by {_adjusted(table)}AIC (Akaike 1974), BIC (Schwarz "
        "1978) and the sample-size adjusted BIC (Sclove 1987)"
    )
    if table["loo"].notna().any():
        text += ", and by leave-one-out cross-validation (Vehtari, Gelman and Gabry 2017)"
    if "bootstrap_replicates" not in table:
        return f"{text}."
    return (
        f"{text}. Each number was tested against one fewer by the bootstrap likelihood-ratio test "
        f"(McLachlan 1987), with {table['bootstrap_replicates'].iloc[0]:,} replicates."
    )


def titled(table: pd.DataFrame, respondents: int) -> ExtraTable:
    """Prepare the table to be attached to a fit, which must have as many respondents."""
    if not isinstance(table, pd.DataFrame) or not len(table) or set(COLUMNS) - set(table.columns):
        raise InputError("Give the table that bayeslcr.compare returned, with all its columns.")
    if (table["respondents"] != respondents).any():
        raise InputError(
            f"The comparison has {table['respondents'].iloc[0]:,} respondents and the fit "
            f"{respondents:,}. Give compare the same data, items and predictors as the fit."
        )
    note = f"{verdict(table)} Every row has the same respondents, and all items and predictors."
    return ExtraTable("Numbers of classes compared", table.copy(), note, _methods(table))
