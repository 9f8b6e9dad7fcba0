"""A panel's reports, paths, checks and flow diagram, and what they withhold."""

import itertools
import json
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reported import HOSTILE, leaks, page_of, quick, shared_outputs, shared_view, without_rows
from scipy.special import expit, softmax

from bayeslcr.cli import main
from bayeslcr.posterior.analysis.paths import _likeliest
from bayeslcr.posterior.privacy.small_classes import too_few

pytestmark = pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")

PANEL = {"id": "id", "wave": "wave", "classes": 2}


def panel(people=300, waves=3, stay=0.8, trait=0.0, shift=0.0, stayers=0.0):
    """Two classes on six yes/no items. Each option after ``stay`` breaks one assumption."""
    rng = np.random.default_rng(0)
    moves = (rng.random((people, waves)) > stay) & (rng.random((people, 1)) >= stayers)
    classes = (rng.integers(2, size=(people, 1)) + moves.cumsum(axis=1)) % 2
    log_odds = np.multiply.outer(2 * classes - 1, [1.8, 1.8, 1.8, -1.8, -1.8, -1.8])
    log_odds += trait * rng.normal(size=(people, 1, 1))
    log_odds[:, 1:, 0] += shift
    answers = rng.random(log_odds.shape) < expit(log_odds)
    ids, times = np.indices(classes.shape).reshape(2, -1)
    frame = pd.DataFrame(answers.reshape(-1, 6).astype(int)).add_prefix("q")
    arm = rng.choice(["usual", "new"], people)
    return frame.assign(id=ids, wave=times + 1, arm=arm[ids], age=rng.normal(size=people)[ids])


@cache
def trial():
    return quick(panel(), "q*", "age", transition_predictors="arm", draws=100, **PANEL)


def test_the_command_writes_a_manuscript_and_the_tables_of_the_fit(tmp_path, capsys):
    data = panel().rename(columns={"arm": "treatment"})
    data["wave"] = data["wave"].map({1: "baseline", 2: "6 months", 3: "1 year"})
    data.sample(frac=1, random_state=0).to_csv(tmp_path / "panel.csv", index=False)
    options = "--items q* --id id --wave wave --transition-predictors treatment --classes 2"
    main(["fit", str(tmp_path / "panel.csv"), *options.split(), "--out", str(tmp_path / "out")])
    assert "Class shares at each wave" in capsys.readouterr().out

    table = pd.read_csv(tmp_path / "out/tables/transitions.csv")
    staying = table[table["from"] == table["to"]]
    assert list(staying["wave"].unique()) == ["6 months", "1 year"]
    assert np.all(np.abs(staying["mean"] - 0.8) < 4 * staying["sd"])
    with zipfile.ZipFile(tmp_path / "out/report.docx") as document:
        text = document.read("word/document.xml").decode()
    for words in ("atent transition analysis", "baseline", "treatment", "Collins", "300 people"):
        assert words in text
    assert "wave_shares" in json.loads((tmp_path / "out/summary.json").read_text())


def test_a_paths_probability_is_the_mean_over_people_and_draws():
    fit = trial()
    draws, dataset = fit.posterior.draws, fit.posterior.dataset
    first = fit.posterior.codebook.design.matrix(dataset.predictors)
    moving = fit.posterior.codebook.waves.design.matrix(dataset.transition_predictors)[::2]
    start = softmax(np.einsum("pc,dkc->pdk", first, draws.coefficients), axis=-1)
    move = softmax(np.einsum("pc,dhkc->pdhk", moving, draws.transition_coefficients), axis=-1)
    assert len(fit.paths) == 8
    for (a, b, c), row in zip(
        np.transpose(fit.paths.index.codes), fit.paths.itertuples(), strict=True
    ):
        exact = np.mean(start[..., a] * move[..., a, b] * move[..., b, c])
        assert row.mean == pytest.approx(exact, abs=0.002)


@given(st.integers(0, 999), st.integers(2, 4), st.integers(1, 4))
def test_the_search_for_the_likeliest_paths_matches_enumeration(seed, classes, intervals):
    flows = np.random.default_rng(seed).dirichlet(np.ones(classes**2), intervals)
    flows = flows.reshape(intervals, classes, classes)
    moves = flows / flows.sum(axis=2, keepdims=True)

    def chance(path):
        return flows[0, path[0]].sum() * moves[range(intervals), path[:-1], path[1:]].prod()

    every = map(chance, itertools.product(range(classes), repeat=intervals + 1))
    found = [chance(path) for path in _likeliest(flows, 4)]
    assert found == pytest.approx(sorted(every, reverse=True)[:4])


@pytest.mark.parametrize(
    ("fault", "check", "remedy"),
    [
        ({}, None, None),
        ({"trait": 1.2}, "stability", "trait=True"),
        ({"shift": 1.5}, "meaning", "--direct wave"),
        ({"stayers": 0.5, "stay": 0.4}, "history", "--transition-predictors"),
    ],
)
def test_each_broken_assumption_is_flagged_with_its_remedy(fault, check, remedy):
    fit = quick(panel(600, 4, **fault), "q*", draws=100, **PANEL)
    table = fit.checks.waves
    flagged = set(table.index[table["flagged"]].get_level_values("check"))
    assert check in flagged if check else not flagged
    assert not remedy or remedy in " ".join(fit.checks.verdict.split())


def test_the_flow_diagram_names_every_wave_and_class():
    figure = trial().relabel([HOSTILE, "well"]).plot.transitions()
    figure.canvas.draw()
    texts = " ".join(text.get_text() for text in figure.findobj(lambda it: hasattr(it, "get_text")))
    assert all(words in texts for words in ("well", "pay", "1", "2", "3"))


def test_a_class_is_small_by_its_people_and_not_by_their_waves():
    probabilities = np.tile([1.0, 0.0], (40, 6, 1))
    probabilities[:4] = [0.0, 1.0]
    assert too_few(probabilities, np.ones(40, int)).tolist() == [False, True]
    probabilities[4, 0] = [0.0, 1.0]
    assert not too_few(probabilities, np.ones(40, int)).any()


def test_rare_paths_are_left_out_of_what_is_shared(tmp_path):
    fit = quick(panel(120, stay=0.93), "q*", draws=100, **PANEL)
    common = fit.paths[fit.paths["mean"] * 120 >= 5]
    assert 2 <= len(common) < len(fit.paths)
    for shared in (shared_view(fit), without_rows(fit, tmp_path)):
        assert list(shared.paths.index) == list(common.index)


def test_a_wave_of_three_people_shows_no_shares_moves_or_paths(tmp_path):
    data = panel(waves=4)
    data = data[(data["wave"] < 4) | (data["id"] < 3)]
    fit = quick(data, "q*", transitions="by_wave", **PANEL)
    assert fit.transitions["mean"].notna().all()
    for shared in (shared_view(fit), without_rows(fit, tmp_path)):
        for table in (shared.transitions, shared.wave_shares):
            is_last = table.index.get_level_values("wave") == "4"
            assert table["mean"].isna().tolist() == is_last.tolist()
        assert shared.paths.empty
    assert "attended the wave" in page_of(fit, tmp_path).text


def test_what_two_people_say_at_every_wave_is_still_rare(tmp_path):
    data = panel(waves=4)
    data["id"] = "MARKperson" + data["id"].astype(str)
    data.loc[:7, "arm"] = "MARKarm"
    data["colour"] = np.where(data["q0"], "red", "green")
    data.loc[8:15, "colour"] = "MARKanswer"
    fit = quick(data, "q*,colour", transition_predictors="arm", **PANEL)
    assert fit.transition_odds_ratios["odds_ratio"].notna().sum() == 4
    texts, _ = shared_outputs(fit, tmp_path)
    assert not leaks(texts, "MARK")
    assert shared_view(fit).transition_odds_ratios["odds_ratio"].notna().sum() == 2


@pytest.mark.parametrize(("apart", "classes"), [(0, 1), (2.5, 2)])
def test_correlated_measurements_get_their_structure_and_number(apart, classes, tmp_path):
    data, rng = panel(200), np.random.default_rng(1)
    values = rng.multivariate_normal(np.zeros(3), 0.5 + 0.5 * np.eye(3), len(data))
    data[["a", "b", "c"]] = values + np.outer(data["q0"], [apart, -apart, 0])
    fit = quick(data[data.index % 7 > 0], "a,b,c", types="normal", id="id", wave="wave")
    assert (fit.covariance, len(fit.classes)) == ("shared", classes)
    assert "correlat" in page_of(fit, tmp_path).text
