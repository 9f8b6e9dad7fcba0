"""A manuscript's prose, in fits of every kind: its numbers, its citations and its cautions."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reported import changed, chosen, noise, quick, regression, survey, unconverged

import bayeslcr
from bayeslcr.class_count.choice import SecondaryModeSummary
from bayeslcr.posterior.analysis.analysis import shareable
from bayeslcr.report import findings
from bayeslcr.report.blocks import Cell, as_cell
from bayeslcr.report.manuscript.content import NumberedFigure, NumberedTable, Text, manuscript
from bayeslcr.report.manuscript.references import cited_in
from bayeslcr.report.naming import Naming
from bayeslcr.report.prose.paper import Part

pytestmark = pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")

SAVED = Path(__file__).parents[1] / "storage" / "saved"
NUMBER = r"(?<![\w.])[<>\N{MINUS SIGN}]?\d+(?:,\d{3})*(?:\.\d+)?(?!\w)"
CITATION = r"(Table|Figure)s? (S?\d+(?:(?:, | and )S?\d+)*)"
CLASS = r"classes \d+(?:(?:, | and )\d+)*|[Cc]lass \d+"
ADVICE = (
    r"\w=|--[a-z]|\w\(\)|\byour?\b|can't|\b(nan|None)\b"
    r"|(^|[.:] )(Fit (?!was)|Try|Read|Declare|Decide|See|Give|Leave|Make|Use|Do not|To \w+ \w+,)"
)


def with_a_rival():
    fit = chosen(regression(), plausible=(2, 3))
    rival = SecondaryModeSummary(0.3, 0.25, [[0.3, 0.2], [0.05, 0.45]], [1, 2])
    return changed(fit, choice=replace(fit.posterior.choice, alternatives=[rival]))


def long_and_misfitting():
    """Twelve scales, of which two are the same, and classes that a tenth are known to be in."""
    data = survey(rows=200, items=13, answers=4).drop(columns="q1")
    data["q3"] = data["q2"]
    data["status"] = pd.Series(np.where(data["score"] > 5, "Ill", "Well")).where(data.index < 20)
    return quick(data, "q*", classes=2, known="status", draws=100)


def with_a_class_of_two():
    data = survey(rows=120, items=8)
    data.loc[:1, "q1":"q8"] = 4
    return quick(data, "q*", "age", classes=3, real=[4], steps=1, outcomes="score", draws=100)


def with_outcomes():
    data, rng = survey(rows=200, classes=3), np.random.default_rng(1)
    is_ill = data["score"] > 5
    data["admitted"] = np.where(rng.random(200) < 0.2 + 0.4 * is_ill, "Yes", "No")
    data["visits"] = rng.poisson(1 + 2 * is_ill)
    times = rng.exponential(np.where(is_ill, 3, 8)).round(2) + 0.01
    data["years"], data["died"] = times.clip(max=6), (times < 6).astype(int)
    options = {"outcomes": "admitted,visits", "survival": ("years", "died"), "adjust_for": "age"}
    return quick(data, "q*", classes=3, draws=100, **options)


def compared():
    with pytest.warns(bayeslcr.ConvergenceWarning):
        options = {"draws": 20, "warmup": 20, "progress": False, "min_gain": 0.9}
        table = bayeslcr.compare(survey(rows=100), "q*", [1, 2], **options)
    return KINDS["one class"]().with_comparison(table.assign(bootstrap_p=[np.nan, 0.25]))


KINDS = {
    "compared": compared,
    "outcomes": with_outcomes,
    "a rival solution": with_a_rival,
    "not converged": unconverged,
    "no evidence": noise,
    "one class": lambda: quick(survey(rows=100), "q*", "age", classes=1, draws=100),
    "long": long_and_misfitting,
    "withheld": with_a_class_of_two,
    **{
        name: lambda name=name: bayeslcr.load(SAVED / f"version-{name}.nc")
        for name in (
            *("2-with-no-rows", "2-with-design", "2-with-two-steps", "2-with-types"),
            *("2-with-dependence", "2-with-cshq", "2-imputed", "1-two-stage", "1-dp"),
        )
    },
}


@cache
def written(kind):
    view = shareable(KINDS[kind]().posterior)
    return view, manuscript(view, None)


def sections(elements, first="Results", last="References"):
    """Return the text under each heading, from one main heading up to another."""
    texts = [each for each in elements if isinstance(each, Text)]
    words = [each.text for each in texts]
    found = {}
    for each in texts[words.index(first) : words.index(last)]:
        if each.style.startswith("Heading"):
            heading = each.text
        else:
            found[heading] = f"{found.get(heading, '')} {each.text}".strip()
    return found


def labels_in(text):
    groups = re.findall(CITATION, text)
    return [f"{kind} {number}" for kind, own in groups for number in re.findall(r"S?\d+", own)]


def tables_of(elements):
    return {each.label: each.table for each in elements if isinstance(each, NumberedTable)}


def unsupported(elements):
    """Return the numbers of the prose that are not in the table that it has last cited.

    An estimate and its interval must be together in one cell. The second result counts them all.
    """
    tables, wrong, count = tables_of(elements), [], 0
    for text in sections(elements).values():
        cited = []
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", text.replace("p < ", "p <")):
            cited = [tables[label] for label in labels_in(sentence) if label in tables] or cited
            cells = [as_cell(cell).inline for t in cited for row in t.rows for cell in row]
            cells += [text for table in cited for text in (table.caption, table.note)]
            cells = [re.findall(NUMBER, re.sub(r"Class \d+|95%", "", cell)) for cell in cells]
            bare = re.sub(
                rf"{CITATION}|{CLASS}|95% (CrI|CI|interval)|per [\d,.]+ \w+", "", sentence
            )
            estimates = re.findall(rf"({NUMBER})[^\d]*?[(,;] *({NUMBER})%? to ({NUMBER})%?\)", bare)
            wrong += [found for found in estimates if list(found) not in cells]
            numbers = re.findall(NUMBER, bare)
            wrong += [number for number in numbers if not any(number in cell for cell in cells)]
            count += len(numbers)
    return wrong, count


@pytest.mark.parametrize("kind", KINDS)
def test_every_number_in_the_prose_is_in_the_table_that_it_cites(kind):
    wrong, count = unsupported(written(kind)[1])
    assert count and not wrong


@pytest.mark.parametrize("caption", ["Class sizes", "Answer prob", "Odds ratios", "Distinct sol"])
def test_a_table_with_other_numbers_is_found_out(caption):
    def altered(cell):
        cell = as_cell(cell)
        return Cell(re.sub(r"\.(\d)", r".9\1", cell.text), cell.detail)

    elements = list(written("a rival solution")[1])
    for at, each in enumerate(elements):
        if isinstance(each, NumberedTable) and each.table.caption.startswith(caption):
            rows = [list(map(altered, row)) for row in each.table.rows]
            elements[at] = replace(each, table=replace(each.table, rows=rows))
    assert unsupported(elements)[0]


def test_each_classs_numbers_are_its_own():
    view, elements = written("long")
    text, means = sections(elements)[Part.CLASSES.value], view.means["mean"]
    for name, other in (("Ill", "Well"), ("Well", "Ill")):
        share, _, lower, upper = 100 * view.shares.loc[name]
        assert re.search(
            rf"{share:.1f}% \((95% CrI )?{lower:.1f} to {upper:.1f}\) for {name}", text
        )
        sentence = re.search(rf"\. {name} [^:]*?stood out with (.*?\))\.( |$)", text)[1]
        for word, listed in re.findall(r"(higher|lower) means? for (.*?)(?=, and |$)", sentence):
            for item, mean in re.findall(r"(q\d+) \(([\d.]+)\)", listed):
                assert mean == f"{means[item, name]:.2f}"
                assert (means[item, name] > means[item, other]) == (word == "higher")
        assert len(re.findall(r"q\d+ \(", sentence)) >= 4


def test_an_odds_ratio_has_its_direction_its_step_and_its_classes():
    view, elements = written("a rival solution")
    ratio, lower, upper = view.odds_ratios.loc[(2, "age")].iloc[:3]
    assert (
        f"odds of being in Class 2 rather than Class 1 were {'higher' if ratio > 1 else 'lower'} "
        f"with increasing age (OR {ratio:.2f} per 10 units, 95% CrI {lower:.2f} to {upper:.2f})."
    ) in sections(elements)[Part.PREDICTORS.value]


@pytest.mark.parametrize("kind", KINDS)
def test_tables_and_figures_are_all_cited_and_the_papers_in_order(kind):
    elements = written(kind)[1]
    cited = list(dict.fromkeys(labels_in(" ".join(sections(elements).values()))))
    labels = [each.label for each in elements if isinstance(each, NumberedTable | NumberedFigure)]
    assert sorted(cited) == sorted(labels)
    for pattern in (r"Table \d+", r"Figure \d+"):
        mentions, order = ([x for x in own if re.fullmatch(pattern, x)] for own in (cited, labels))
        assert mentions == order


@pytest.mark.parametrize("kind", KINDS)
def test_the_words_are_a_journals(kind):
    elements = written(kind)[1]
    texts = [each.text for each in elements if isinstance(each, Text) and each.style == "Normal"]
    texts += [table.note for table in tables_of(elements).values()]
    assert not [found[0] for text in texts if (found := re.search(f".{{0,40}}({ADVICE}).*", text))]
    methods = sections(elements, "Methods", "Results")["Methods"]
    assert 70 < len(methods.split()) < 380 and not re.search("Gibbs|Hamiltonian|sweep", methods)
    years = re.findall(r"[a-z.] ((?:19|20)\d\d)[);:]", methods)
    assert set(map(int, years)) == {work.year for work in cited_in(methods)}


@pytest.mark.parametrize("kind", KINDS)
def test_every_finding_of_any_output_has_a_journals_wording(kind, monkeypatch):
    view, spoken = written(kind)[0], {}

    def recording(journal):
        return lambda paper: spoken.setdefault(journal, list(journal(paper)))

    listed = findings.FINDINGS
    wrapped = {each.journal: recording(each.journal) for each in listed}
    monkeypatch.setattr(
        findings, "FINDINGS", [f._replace(journal=wrapped[f.journal]) for f in listed]
    )
    whole = " ".join(each.text for each in manuscript(view, None) if isinstance(each, Text))
    for finding in listed:
        texts = [text for _, text in spoken[finding.journal] if text]
        assert texts or not any(finding.text(view, Naming(view))), finding.topic
        assert all(text in whole for text in texts)


@pytest.mark.parametrize(
    ("kind", "part", "phrase"),
    [
        ("a rival solution", Part.NUMBER, "held 0.30, and placed 25% of respondents in another"),
        ("a rival solution", Part.LIMITATIONS, "Other solutions with as many classes"),
        ("a rival solution", Part.LIMITATIONS, "two or three classes"),
        ("a rival solution", Part.CHECKS, "The check of local independence passed"),
        ("not converged", Part.CHECKS, "The convergence check failed"),
        ("not converged", Part.CHECKS, "too few draws for posterior predictive checks"),
        ("no evidence", Part.NUMBER, "too weak for any to be described"),
        ("one class", Part.PREDICTORS, "the predictors were not examined"),
        ("long", Part.CHECKS, "independence failed: 1 of 66 item pairs"),
        ("long", Part.LIMITATIONS, "left dependence between some items unexplained"),
        ("withheld", Part.CLASSES, "Class 3 had too few members to be described"),
        ("2-with-no-rows", Part.LIMITATIONS, "fit of the model"),
        ("2-with-two-steps", Part.PREDICTORS, "defined by the answers alone"),
        ("2-with-design", Part.CLASSES, "% (95% CI "),
        ("2-imputed", Part.SAMPLE, "We imputed x2 for 23.3% and site for"),
    ],
)
def test_what_is_amiss_is_said(kind, part, phrase):
    assert phrase in sections(written(kind)[1])[part.value]


def test_a_long_questionnaire_has_a_row_for_each_item_and_a_heat_map():
    view, elements = written("long")
    tables = {
        table.caption.split(". ")[-1]: (at, table) for at, table in tables_of(elements).items()
    }
    (label, compact), (other, full) = (
        tables["Mean item scores by class"],
        tables["Answer probabilities by class"],
    )
    assert "S" not in label and "S" in other and (len(compact.rows), len(full.rows)) == (12, 60)
    figure, caption, _ = next(each for each in elements if isinstance(each, NumberedFigure)).drawn()
    tiles = [text.get_text() for text in figure.texts if re.fullmatch(r"\d\.\d\d", text.get_text())]
    assert tiles == [f"{mean:.2f}" for mean in view.means["mean"]] and "Heat map" in caption
    darkness = -figure.axes[0].collections[0].get_facecolor()[:, 0]
    assert np.corrcoef(darkness, view.means["mean"])[0, 1] > 0.999
