"""Plots for a journal: the line plot, the forest plot, and the options that all of them take."""

import io
import logging
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from reported import page_of, quick, regression, survey, unconverged, words_of

import bayeslcr
from bayeslcr import InputError
from bayeslcr.report.fonts import family_with
from bayeslcr.report.plots import Plots

PLOTS = [name for name in vars(Plots) if not name.startswith(("_", "survival"))]


def heights(axes):
    return np.array([line.get_ydata() for line in axes.lines]).T


def texts_of(figure):
    return [text for text in figure.findobj(Text) if text.get_text() and text.get_visible()]


def test_lines_are_means_or_probabilities_with_their_intervals():
    fit = regression()
    axes = fit.plot.lines("q*").axes[0]
    means = fit.means.loc[["q2", "q3", "q4", "q5", "q6"]]
    np.testing.assert_allclose(heights(axes).ravel(), means["mean"])
    ends = np.array([each.get_segments() for each in axes.collections])[..., 1]
    np.testing.assert_allclose(ends.swapaxes(0, 1).reshape(-1, 2), means[["lower", "upper"]])
    assert len({(line.get_marker(), line.get_linestyle()) for line in axes.lines}) == 2

    scaled = heights(fit.plot.lines().axes[0])
    np.testing.assert_allclose(scaled[1:].ravel(), (means["mean"] - 1) / 2)
    np.testing.assert_allclose(scaled[0], fit.profiles["mean"].iloc[2:4])
    axes = fit.plot.lines("q*", answers=[2, 3]).axes[0]
    np.testing.assert_allclose(heights(axes).ravel(), fit.combined({"q*": [2, 3]})["mean"])
    assert axes.get_ylabel() == "Probability of “2 or 3”"


def test_a_guessed_order_enters_no_line_and_measures_have_their_own_scale():
    data = survey().assign(q2=lambda each: each["q2"].map({1: "bus", 2: "car", 3: "walk"}))
    fit = quick(data, "q1,q2,score", classes=2, types={"score": "normal"})
    figure = fit.plot.lines()
    chances = fit.profiles.loc["q2", "mean"].unstack()
    answer = (chances[1] - chances[2]).abs().idxmax()
    assert f"q2: {answer}" in words_of(figure)
    np.testing.assert_allclose(heights(figure.axes[0])[1], chances.loc[answer])
    expected = (fit.means.loc["score", "mean"] - data["score"].mean()) / data["score"].std()
    np.testing.assert_allclose(heights(figure.axes[1])[0], expected, atol=0.1)


def test_the_forest_has_the_odds_ratios_on_a_log_scale():
    fit = regression()
    axes = fit.plot.odds_ratios().axes[0]
    np.testing.assert_allclose(axes.lines[0].get_xdata(), fit.odds_ratios["odds_ratio"])
    assert axes.get_xscale() == "log"


def panel_fit():
    return quick(bayeslcr.simulate(5, 200), "y*", id="id", wave="wave", classes=3)


def school_fit():
    return quick(bayeslcr.simulate(7, 450), "y*", groups="group", classes=3, group_classes=2)


def cohort_fit():
    return quick(bayeslcr.simulate(6, 100), "y1", types="normal", id="id", time="time", classes=2)


@pytest.mark.parametrize("name", PLOTS)
def test_every_plot_takes_a_size_or_axes_and_can_be_bare(name, tmp_path, caplog):
    fits = {"transitions": panel_fit, "trajectories": cohort_fit, "groups": school_fit}
    plot = getattr(fits.get(name, regression)().plot, name)
    with caplog.at_level(logging.WARNING):  # Matplotlib logs any transparency that EPS loses.
        bare = plot(size=(4.5, 4), title=False, caption=False, path=tmp_path / "plot.eps")
    assert not caplog.records and (tmp_path / "plot.eps").read_bytes().startswith(b"%!PS")
    assert tuple(bare.get_size_inches()) == pytest.approx((4.5, 4))
    assert bare.get_label() not in words_of(bare) and "Simulated" not in words_of(bare)

    figure = Figure((12, 6))
    left, right = figure.subplots(1, 2)
    place = right.get_position()
    assert plot(ax=right, title="B") is figure and right.has_data() and not left.has_data()
    figure.draw_without_rendering()
    room = place.transformed(figure.transFigure).padded(3)
    ours = [text for text in texts_of(figure.axes[2]) if text in figure.axes[2].texts]
    assert "B" in [text.get_text() for text in ours]
    assert all(
        room.contains(*corner) for each in ours for corner in each.get_window_extent().corners()
    )


def test_in_small_axes_the_key_and_caption_leave_room_for_the_plot():
    figure = Figure((10, 3))
    ours = figure.subplots(1, 2)[0]
    whole = ours.get_window_extent().height
    regression().plot.lines(ax=ours)
    figure.draw_without_rendering()
    assert ours.get_window_extent().height > 0.3 * whole


def test_a_warning_stays_on_a_bare_plot():
    assert "NOT CONVERGED" in words_of(unconverged().plot.traces(title=False, caption=False))


def test_a_tiff_is_fit_for_print(tmp_path):
    regression().plot.lines(size=3.5, path=tmp_path / "lines.tiff")
    image = Image.open(io.BytesIO((tmp_path / "lines.tiff").read_bytes()))
    assert (image.mode, image.width, image.info["dpi"]) == ("RGB", 2100, (600, 600))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 850}, "in inches"),
        ({"size": 3, "ax": Figure().subplots()}, "leave out size="),
        ({"figsize": 3}, "Did you mean size="),
    ],
)
def test_a_look_that_cannot_be_had_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        regression().plot.lines(**options)


def test_a_key_in_hebrew_runs_left_to_right_as_its_bars_do():
    """Each answer is a bar of another length, which shows where it was drawn."""
    words = ["ם", "ם" * 4, "ם" * 9]
    data = survey()[["q2", "q3", "q4"]].map(lambda answer: words[answer - 1])
    figure = quick(data, "q*", classes=2, answers=words).plot.profiles(size=7)
    key = next(text for text in figure.texts if text.get_text().count("|"))
    alone = Figure((7, 0.5), dpi=150)
    alone.text(0, 0.5, key.get_text(), size=14)
    alone.savefig(buffer := io.BytesIO(), format="png")
    inked = np.asarray(Image.open(buffer).convert("L")).min(axis=0) < 128
    runs = re.split("0{10,}", "".join(map(str, inked.astype(int))).strip("0"))
    first, second, third = map(len, runs[-5::2])
    assert first < second < third


@pytest.mark.skipif(not family_with("睡"), reason="no Chinese font is installed")
@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_finds_its_font(tmp_path):
    fit = regression().relabel(["健康", "失眠"], labels={"q2": "睡眠", "age": "年龄"})
    for name in ("lines", "probability"):
        getattr(fit.plot, name)(path=tmp_path / f"{name}.png")


def test_the_page_opens_with_its_contents_and_folds_what_is_long(tmp_path):
    data = pd.concat([survey(items=14), survey(items=14, seed=1)], ignore_index=True)
    data.attrs["note"] = "Our credit."
    page = page_of(quick(data, "q*", "age", classes=2), tmp_path)
    tags = [tag for tag, _ in page.elements]
    assert tags.index("nav") < tags.index("h2") < tags.index("svg") < tags.index("table")
    assert next(each for tag, each in page.elements if tag == "svg")["aria-label"].endswith("items")
    assert page.html.count("Our credit.") == 1
    unfolded = re.sub(r"(?s)<details class=.folded.>.*?</details>", "", page.html)
    assert max(table.count("<tr") for table in unfolded.split("<table")) <= 10
