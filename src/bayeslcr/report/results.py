"""A fit's tables by name, and its summary as JSON."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from bayeslcr.posterior.posterior import Posterior


def result_tables(posterior: Posterior) -> dict[str, pd.DataFrame]:
    """Every table, under the name that it has on a fit."""
    names = [
        "shares",
        "profiles",
        "coefficients",
        "item_inclusion",
        "predictor_inclusion",
        "class_count",
    ]
    if posterior.specification.classes == "auto":
        names.append("total_class_count")
    if posterior.respondents is not None:
        names += ["membership", "assigned", "excluded"]
    tables = {name: pd.DataFrame(getattr(posterior, name)) for name in names}
    return tables | {"diagnostics": posterior.diagnostics.table}


def summary_json(posterior: Posterior) -> str:
    """The verdict first, then the findings and settings. Nothing is about a single respondent."""
    source = posterior.provenance
    content = {
        "converged": posterior.diagnostics.converged,
        "verdict": posterior.diagnostics.verdict,
        "rows": source.rows,
        "rows_used": source.rows_used,
        "rows_excluded": source.rows - source.rows_used,
        "exclusions": source.exclusions,
        "respondents": source.respondents,
        "note": source.note,
        "set_aside": [asdict(item) for item in posterior.codebook.set_aside],
        "classes": len(posterior.classes),
        "class_evidence": posterior.class_evidence,
        "class_count": posterior.class_count.to_dict(),
        "shares": _records(posterior.shares),
        "item_inclusion": posterior.item_inclusion.to_dict(),
        "predictor_inclusion": posterior.predictor_inclusion.to_dict(),
        "coefficients": _records(posterior.coefficients),
        "settings": source.reading | posterior.specification.to_json(),
        "versions": source.versions,
    }
    return json.dumps(content, indent=2) + "\n"


def _records(table: pd.DataFrame) -> Any:
    return json.loads(table.reset_index().to_json(orient="records", double_precision=15))
