"""The title, and the sentences on how many classes there are and how well they fit."""

from bayeslcr.data.text import counted
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.invariance import direct_finding
from bayeslcr.posterior.analysis.remedies import pair_remedy, total_finding
from bayeslcr.posterior.analysis.shapes import shape_finding
from bayeslcr.posterior.analysis.wave_checks import flagged_items, wave_findings
from bayeslcr.posterior.convergence.evidence import ENOUGH
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import has_classes, has_contrasts, has_shares, tentative_classes
from bayeslcr.report.evidence import bounds
from bayeslcr.report.model_parts import model_name, over_waves
from bayeslcr.report.selection import MOST_SEARCHED, partition_is_single
from bayeslcr.report.trajectories.statements import failed_checks
from bayeslcr.report.wording import in_words, joined, percent, probability, series
from bayeslcr.sampling.search.solutions import SERIOUS


def count_doubt(posterior: Posterior) -> str:
    """State any doubt about the number of classes, as in "three or four", or about one of them."""
    if posterior.lacks_evidence:
        return ""
    counts, shown = posterior.plausible_counts, in_words(len(posterior.classes))
    sentences = []
    if len(counts) > 1:
        span = (" or " if len(counts) == 2 else " to ").join(map(in_words, (counts[0], counts[-1])))
        sentences.append(f"The data suggest {span} classes, and the results are for {shown}.")
    if tentative := int(tentative_classes(posterior).sum()):
        sentences.append(
            f"Of the {shown} classes, {in_words(tentative)} {'are' if tentative > 1 else 'is'} too "
            "small or too uncertain to describe."
        )
    return " ".join(sentences)


def count_statement(posterior: Posterior) -> str:
    """State any doubt about the number of classes, and then how that number was reached."""
    return joined(count_doubt(posterior), count_finding(posterior))


def count_finding(posterior: Posterior) -> str:
    """State what the data say about the number of classes."""
    specification = posterior.specification
    count = len(posterior.classes)
    if specification.most_classes == 1 and specification.classes != 1:
        return _one_chosen(posterior)
    if posterior.lacks_evidence:
        evidence = posterior.class_evidence
        meaning = "the probability that they fit the answers better than a single class is"
        if not evidence >= bounds(0.5)[1]:
            return f"There is no evidence of classes: {meaning} only {probability(evidence)}."
        return (
            f"There is no evidence of classes that is strong enough to describe them: {meaning} "
            f"{evidence_text(posterior)}, and {ENOUGH} is needed."
        )
    if specification.chosen:
        return posterior.class_choice.attrs["verdict"]
    probabilities = posterior.class_count
    if specification.fixed:
        text = f"The number of classes was set to {count}."
        if "two_stage" in posterior.attachments.tables:
            text = (
                f"The number of classes, {count}, was chosen from the data by the two-stage "
                "workflow, and the intervals take it as known."
            )
        if (full := probabilities.get(count, 1.0)) < 0.95:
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


def evidence_text(posterior: Posterior) -> str:
    """Format the probability of classes, so that one which falls short never reads as enough."""
    evidence = posterior.class_evidence
    return probability(min(evidence, ENOUGH - 0.01) if posterior.lacks_evidence else evidence)


def _one_chosen(posterior: Posterior) -> str:
    verdict = posterior.class_choice.attrs["verdict"]
    if not posterior.choice or len(posterior.choice.steps) < 2:
        return "The options and the data allow only one class, so no more were looked for."
    if posterior.choice.route.reason == "misfit":
        return (
            "There is no evidence of classes that is more than dependence between some items, but "
            f"one class does not fit well. To see two, fit with classes=2 (--classes 2). {verdict}"
        )
    return f"There is no evidence of classes. {verdict}"


def secondary_mode_finding(posterior: Posterior) -> str:
    """Caution the reader if secondary modes with as many classes hold much posterior mass."""
    table = posterior.solutions
    others = table.iloc[1:]
    if posterior.lacks_evidence or not len(others) or table["weight"].iloc[0] > 1 - SERIOUS:
        return ""
    return (
        f"Other solutions with {len(posterior.classes)} classes hold about "
        f"{percent(1 - table['weight'].iloc[0])} of the posterior, and the results leave them out. "
        f"The leading one puts {percent(others['moved'].iloc[0])} of respondents in another class."
    )


def title(posterior: Posterior) -> str:
    if posterior.codebook.growth:
        return f"Trajectories: a {model_name(posterior)} model"
    if posterior.codebook.waves:
        return "Latent transition analysis"
    if posterior.codebook.multilevel.classes > 1:
        return f"Multilevel {model_name(posterior)} analysis"
    if not posterior.codebook.coded:
        return "Latent profile analysis"
    if posterior.codebook.tests:
        return "Diagnostic accuracy by Bayesian latent class analysis"
    return f"Latent class {'regression' if posterior.codebook.design.terms else 'analysis'}"


def subtitle(posterior: Posterior) -> str:
    source = posterior.provenance
    codebook = posterior.codebook
    parts = [
        source.source,
        counted(source.respondents, "respondent"),
        counted(len(codebook.waves.names), "wave") if codebook.waves else "",
        counted(source.occasions or 0, "visit") if codebook.growth else "",
        counted(len(codebook.items), "test" if codebook.tests else "item"),
        counted(len(codebook.columns) - len(codebook.items), "predictor") if codebook.terms else "",
    ]
    return " · ".join(filter(None, parts))


def scale_finding(analysis: Analysis) -> str:
    """Say whether the classes are types or a continuum, if that could be tested."""
    return analysis.continuum.verdict if analysis.continuum.finding else ""


def partition_finding(analysis: Analysis) -> str:
    """Caution the reader if the best partition of the respondents has only one cluster."""
    if analysis.respondents is None or not (
        has_contrasts(analysis) and partition_is_single(analysis)
    ):
        return ""
    sampled = analysis.provenance.respondents > MOST_SEARCHED
    return (
        f"The best single partition of {f'a random {MOST_SEARCHED:,}' if sampled else 'the'} "
        "respondents, by a lower bound on the expected variation of information, is a single "
        f"cluster, although the fit has {len(analysis.classes)} classes. Membership is too "
        "uncertain to sort individuals: use their class probabilities, and not one assigned class."
    )


def separated(analysis: Analysis) -> str:
    """Grade the separation of the classes by their entropy, as it is printed."""
    entropy = round(analysis.classification.entropy, 2)
    return "well" if entropy >= 0.8 else "moderately well" if entropy >= 0.6 else "poorly"


def quality(analysis: Analysis) -> list[str]:
    """State how well the classes are separated, and what the predictive checks flag.

    These need the respondents, and take longer to compute than the other findings.
    """
    if analysis.respondents is None:
        return []
    lines = []
    if has_classes(analysis):
        entropy = round(analysis.classification.entropy, 2)
        lines.append(
            f"The classes are {separated(analysis)} separated: relative entropy is {entropy:.2f}, "
            "where 1 means that everyone's class is certain."
        )
        if entropy >= 0.6 and analysis.continuum.finding in ("continuum", "ordered"):
            lines[-1] += " Bands of one scale can be separated too, so that is no sign of types."
    checks = analysis.checks
    flags = []
    if checks.direct["flagged"].any():
        flags.append(direct_finding(checks.direct, analysis.dataset))
    if checks.items["flagged"].any():
        flags.append(shape_finding(checks.items, analysis.provenance.reading.get("types")))
    if flagged := int(checks.pairs["flagged"].sum()):
        flags.append(
            f"The model does not fully explain the dependence in {flagged:,} of "
            f"{counted(len(checks.pairs), 'item pair')}; see Checks. "
            f"{pair_remedy(checks.pairs, analysis)}"
        )
    over_time = wave_findings(checks.waves, analysis)
    flags += [text for check, text in over_time.items() if flagged_items(checks.waves, check)]
    flags += filter(None, [failed_checks(analysis, str)])
    if checks.total_flagged:
        flags.append(total_finding(True, analysis))
    return lines + (flags or [checks.verdict])


def opening(analysis: Analysis) -> list[str]:
    """Return a page's headline, and then what it says of the number and nature of the classes."""
    count = count_finding(analysis)
    if analysis.lacks_evidence and analysis.codebook.is_locally_independent:
        sequel = "So no classes are described. More respondents or other items may show some."
    elif not analysis.lacks_evidence and not has_shares(analysis):
        return [count, "There are too few draws to describe the classes."]
    elif has_classes(analysis):
        return [_headline(analysis), analysis.continuum.verdict, count]
    elif analysis.codebook.growth or not analysis.codebook.is_locally_independent:
        sequel = ""
    else:
        what = "how often each answer is given"
        if analysis.codebook.measured:
            what = "each item's distribution among all the respondents"
        sequel = f"With one class, the model only describes {what}."
    headline, stop, reason = count.partition(". ")
    return [headline + stop.strip(), reason, sequel, scale_finding(analysis)]


def _headline(posterior: Posterior) -> str:
    """State the number of classes, with any doubt about it, and their shares."""
    shares = posterior.shares["mean"]
    whom = "the population" if posterior.codebook.survey.weights else "respondents"
    sizes = f"{series(map(percent, shares))} of {whom}"
    if len(shares) > 8:
        sizes = f"from {percent(shares.min())} to {percent(shares.max())} of {whom} each"
    sizes += over_waves(posterior)
    if doubt := count_doubt(posterior):
        return f"{doubt} The classes hold {sizes}."
    return f"The model describes {len(shares)} classes, holding {sizes}."


def probable_counts(posterior: Posterior) -> str:
    """List the numbers of classes, other than the likeliest, with a probability of 0.05 or more."""
    counts = posterior.class_count
    if posterior.specification.fixed or posterior.lacks_evidence:
        return ""
    others = counts[counts >= 0.05].drop(counts.idxmax(), errors="ignore")
    entries = series(f"{count} ({probability(value)})" for count, value in others.items())
    return f"Also possible: {entries}." if entries else ""
