"""A fit's tables by name, and its summary as JSON."""

import json
import textwrap
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslcr.data.export import write_workbook
from bayeslcr.files import WORKBOOK, replacing
from bayeslcr.model.measured import measured_family
from bayeslcr.posterior.analysis.accuracy_table import accuracy_table
from bayeslcr.posterior.analysis.analysis import Analysis, shareable
from bayeslcr.posterior.analysis.trajectory_checks import form_table
from bayeslcr.posterior.privacy.view import notes
from bayeslcr.report.cautions import measured_cautions
from bayeslcr.report.classes import has_classes
from bayeslcr.report.findings import findings, stated
from bayeslcr.report.methods import methods
from bayeslcr.report.multilevel import tables as multilevel
from bayeslcr.report.outputs import Output
from bayeslcr.report.trajectories.tables import candidates_frame
from bayeslcr.report.wording import joined

BY_ROW = (
    "membership",
    "assigned",
    "excluded",
    "subscale_scores",
    "trait_scores",
    "outlier_probability",
    "group_membership",
)
_OF_PROFILES = ("profiles", "means", "sds", "at_limits", "item_inclusion")
TRAJECTORY_TABLES = {  # by their names on a fit, with those of their quantities
    "trajectories": "trajectory",
    "growth": "growth",
    "curve_coefficients": "curve_coefficient",
    "random_sds": "random_sd",
    "random_correlations": "random_correlation",
    "residual_sds": "residual_sd",
}
_OUTCOMES = (
    *("outcomes", "outcome_ratios", "hazard_ratios", "survival_curves", "outcome_contrasts"),
    *("outcome_tests", "assigned_description"),
)


def result_tables(posterior: Analysis, rows: bool = True) -> dict[str, pd.DataFrame]:
    """Return every table under its name on a fit. ``rows`` adds those of single respondents."""
    specification = posterior.specification
    names = ["shares", "profiles", "coefficients", "item_inclusion", "predictor_inclusion"]
    if posterior.codebook.design.terms:
        names.insert(3, "odds_ratios")
    if len(posterior.means):
        names.insert(2, "means")
    if any(measured_family(item).free_sd for item in posterior.codebook.measured):
        names.insert(3, "sds")
    if posterior.codebook.correlated:
        names.insert(4, "correlations")
    if len(posterior.covariance_choice):
        names.append("covariance_choice")
    if len(posterior.at_limits):
        names.insert(4, "at_limits")
    if specification.selects_predictors and posterior.codebook.design.terms:
        names += ["predictor_inclusion_prior", "selected_coefficients"]
    if len(posterior.class_count):
        names.append("class_count")
    if specification.classes == "auto" and not specification.chosen:
        names.append("total_class_count")
    if posterior.choice:
        names += ["class_choice", "solutions"]
    if posterior.codebook.survey:
        names.append("design_effects")
    if (posterior.missing["share"] > 0).any():
        names.append("missing")
    if rows and posterior.respondents is not None:
        names += BY_ROW[:3]
        names += ["group_membership"] * (posterior.codebook.multilevel.classes > 1)
    if posterior.attachments.subscales:
        names.append("subscale_profiles")
        if "membership" in names:
            names.append("subscale_scores")
    tables = _accuracy(posterior) | {name: pd.DataFrame(getattr(posterior, name)) for name in names}
    if posterior.codebook.growth:  # Those are at one time only, which their tables don't say.
        tables = {name: tables[name] for name in tables if name not in _OF_PROFILES}
    tables |= (
        _panel_tables(posterior) | _trajectory_tables(posterior) | multilevel.frames(posterior)
    )
    tables |= _dependence_tables(posterior, rows="membership" in names)
    if posterior.respondents is not None:
        tables |= _from_respondents(posterior)
    tables |= {name: extra.table for name, extra in posterior.extra_tables.items()}
    return tables | {"diagnostics": posterior.diagnostics.table}


def _accuracy(analysis: Analysis) -> dict[str, pd.DataFrame]:
    has_condition = analysis.codebook.tests and not analysis.lacks_evidence
    return {"accuracy": accuracy_table(analysis)} if has_condition else {}


def _panel_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    if not (waves := analysis.codebook.waves):
        return {}
    sizes = pd.array(list(analysis.provenance.attendance), "Int64")
    attendance = pd.DataFrame({"respondents": sizes}, pd.Index(waves.names, name="wave"))
    names = ["wave_shares", "transitions", "paths"]
    if waves.design.terms and len(analysis.classes) > 1:
        names += ["transition_odds_ratios", "transition_inclusion"]
    tables = {name: pd.DataFrame(getattr(analysis, name)) for name in names}
    return {"attendance": attendance} | tables


def _trajectory_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    if not analysis.codebook.growth:
        return {}
    tables = {name: analysis.estimates(quantity) for name, quantity in TRAJECTORY_TABLES.items()}
    tables |= {"random_choice": candidates_frame(analysis), "curve_checks": form_table(analysis)}
    if analysis.respondents is not None:
        tables["observed_trajectories"] = analysis.observed_trajectories
    return {name: table for name, table in tables.items() if len(table)}


def _dependence_tables(analysis: Analysis, rows: bool) -> dict[str, pd.DataFrame]:
    dependence = analysis.dependence
    names = ["loadings", "trait_means", "pair_effects", "direct_inclusion", "direct_effects"]
    if rows:
        names += ["trait_scores", "outlier_probability"]
    tables = {name: pd.DataFrame(getattr(dependence, name)) for name in names}
    tables["outlier_share"] = dependence.outlier_share.to_frame().T
    return {name: table for name, table in tables.items() if not table.empty}


def _from_respondents(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """Return the aggregate tables that a fit saved without its rows cannot give."""
    quality = analysis.classification
    checks = analysis.checks
    tables = {
        "classification": quality.mean_probability.to_frame().assign(entropy=quality.entropy),
        "misclassification": quality.misclassification.add_prefix("assigned "),
    }
    if not analysis.codebook.growth:
        tables["item_pairs"] = checks.pairs
    if len(checks.items):
        tables["item_fit"] = checks.items
    if len(checks.direct):
        tables["direct_checks"] = checks.direct
    if len(checks.waves):
        tables["wave_checks"] = checks.waves
    if len(checks.total_score):
        tables["total_score"] = checks.total_score
    if analysis.codebook.design.terms and len(analysis.adjusted):
        tables["marginal_effects"] = analysis.marginal_effects
    if analysis.attachments.has_outcomes:
        tables |= {name: table for name in _OUTCOMES if len(table := getattr(analysis, name))}
    return tables


def write_tables(posterior: Analysis, tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write a workbook, whose first sheet has the verdict and what else a reader must know."""
    found = stated(shareable(posterior), Output.WORKBOOK, str)
    lines = {
        "convergence": posterior.diagnostics.verdict,
        "note": posterior.provenance.note,
        **{topic: joined(*texts) for topic, texts in found.items()},
        "left out": "" if "membership" in tables else "This workbook has no tables of single rows.",
        "sharing": _sharing(posterior),
        "checks": posterior.checks.verdict if "classification" in tables else "",
        "outcomes": posterior.outcomes_verdict if "outcome_tests" in tables else "",
        **{name: f"{extra.title}. {extra.note}" for name, extra in posterior.extra_tables.items()},
        "methods": methods(posterior),
    }
    pairs = [
        ("" if at else topic, line)
        for topic, text in lines.items()
        for at, line in enumerate(textwrap.wrap(text, 110, break_on_hyphens=False))
    ]
    first = "about" if posterior.diagnostics.converged else "NOT CONVERGED"
    about = pd.DataFrame(pairs, columns=["topic", first]).set_index("topic")
    with replacing(path, WORKBOOK) as temporary:
        write_workbook({first: about, **tables}, temporary)


def _sharing(analysis: Analysis) -> str:
    if analysis.attachments.withheld.screened:
        return " ".join(notes(analysis))
    return (
        "Nothing is withheld here, so these tables can describe single respondents. For a workbook "
        "to share, use to_excel(path, rows=False)."
    )


def summary_json(analysis: Analysis) -> str:
    """Return the verdict, the findings and the settings of the shareable view as JSON."""
    posterior = shareable(analysis)
    source, further = posterior.provenance, _dependence_tables(posterior, rows=False)
    further |= (
        _accuracy(posterior)
        | _panel_tables(posterior)
        | _trajectory_tables(posterior)
        | multilevel.frames(posterior)
    )
    is_classified = posterior.respondents is not None and has_classes(posterior)
    content = {
        "converged": posterior.diagnostics.converged,
        "verdict": posterior.diagnostics.verdict,
        "findings": findings(posterior, Output.PAGE),
        "rows": source.rows,
        "rows_used": source.rows_used,
        "rows_excluded": source.rows - source.rows_used,
        "exclusions": source.exclusions,
        "respondents": source.respondents,
        "survey_design": asdict(posterior.codebook.survey) if posterior.codebook.survey else None,
        "design_effects": _records(posterior.design_effects),
        "missing": _records(posterior.missing),
        "note": source.note,
        "withheld": notes(posterior),
        "set_aside": [asdict(item) for item in posterior.codebook.set_aside],
        "classes": len(posterior.classes),
        "plausible_classes": list(posterior.plausible_counts),
        "class_choice": posterior.class_choice.attrs["verdict"],
        "continuum": json.loads(pd.Series(asdict(posterior.continuum)).to_json()),
        "solutions": _records(posterior.solutions),
        "class_evidence": posterior.class_evidence,
        "entropy": posterior.classification.entropy if is_classified else None,
        "checks": "" if posterior.respondents is None else posterior.checks.verdict,
        "class_count": posterior.class_count.to_dict(),
        "shares": _records(posterior.shares),
        "types": {item.name: item.type for item in posterior.codebook.items},
        "means": _records(posterior.means),
        "sds": _records(posterior.sds),
        "covariance": posterior.codebook.covariance,
        "correlations": _records(posterior.correlations),
        "at_limits": _records(posterior.at_limits),
        "cautions": measured_cautions(posterior),
        "item_inclusion": posterior.item_inclusion.dropna().to_dict(),
        "predictor_inclusion": posterior.predictor_inclusion.dropna().to_dict(),
        "predictor_inclusion_prior": posterior.predictor_inclusion_prior.to_dict(),
        "coefficients": _records(posterior.coefficients),
        "odds_ratios": _records(posterior.odds_ratios),
        **{name: _records(table) for name, table in further.items()},
        "settings": source.reading | posterior.specification.options(),
        "versions": source.versions,
    }
    return json.dumps(content, indent=2) + "\n"


def _records(table: pd.DataFrame) -> Any:
    return json.loads(table.reset_index().to_json(orient="records", double_precision=15))
