"""A panel study is read as people, whether its file is long or wide."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from panels import BY_WAVE, ITEMS, LONG, WIDE, assert_same, long_frame, read, widened

import bayeslcr
from bayeslcr import InputError
from bayeslcr.api.reading import read_study
from bayeslcr.data.inspection import inspect
from bayeslcr.data.panel.notes import panel_notes


@pytest.fixture
def frame():
    return long_frame()


def by_wave(frame, name):
    return frame.pivot(index="id", columns="wave", values=name).to_numpy()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    waves=st.sampled_from([(1, 2), ("w1", "w2", "w10"), ("baseline", "6 months", "1 year")]),
    template=st.sampled_from(["{name}_{wave}", "{wave}.{name}", "{name} {wave}"]),
    absent=st.floats(0, 0.3),
)
def test_long_and_wide_files_give_the_same_data(seed, waves, template, absent):
    rng = np.random.default_rng(seed)
    frame = long_frame(80, waves, seed)
    frame[BY_WAVE] = frame[BY_WAVE].mask(rng.random((len(frame), len(BY_WAVE))) < 0.1)
    frame.loc[rng.random(len(frame)) < 0.15, BY_WAVE] = np.nan
    frame = frame.sample(frac=1 - absent, random_state=seed)

    def options(name):
        return {
            "items": [name(item) for item in ITEMS],
            "predictors": f"age + `{name('dose')}`",
            "transition_predictors": f"arm * `{name('dose')}` + `{name('job')}`",
            "weights": "w",
        }

    long = read(frame, **options(str))
    wide_options = options(lambda name: template.format(name=name, wave="{wave}"))
    assert_same(long, read(widened(frame, template), WIDE, **wide_options))
    assert long.codebook.waves.names == tuple(map(str, waves))
    people = long.index[long.used]
    wanted = frame.pivot(index="id", columns="wave", values="sad").loc[people, list(waves)]
    np.testing.assert_array_equal(long.answers[:, :, 0], wanted.fillna(-1))


def test_items_have_the_same_levels_at_every_wave(frame):
    frame.loc[frame["wave"] == 1, "sleep"] = "Often"
    wide = widened(frame).drop(columns="tired_2")
    dataset = read(wide, WIDE, items=[*WIDE["items"], "dose_{wave}"], types={"dose": "normal"})
    assert dataset.codebook.items[1].answers == ("Never", "Sometimes", "Often")
    assert (dataset.answers[:, 0, 1] == 2).all()
    assert (dataset.answers[:, 1, 2] == -1).all()
    np.testing.assert_array_equal(dataset.values[:, :, 0], by_wave(frame, "dose"))


def test_patterns_name_items_without_their_wave(frame):
    wide = widened(frame, "q_t{wave}_{name}")
    dataset = read(wide, WIDE, items="q_t{wave}_s*", transition_predictors="log(q_t{wave}_dose)")
    assert [item.name for item in dataset.codebook.items] == ["q_sad", "q_sleep"]
    assert dataset.codebook.waves.design.columns == ("Intercept", "log(q_dose)")


def test_a_longer_name_is_not_taken_for_a_wave(frame):
    wide = widened(frame).rename(columns=lambda name: name.replace("tired", "sleep_aid"))
    assert read(wide, WIDE, items="sad_{wave},sleep_{wave}").answers.shape == (60, 3, 2)
    assert read(wide, WIDE, items="sleep_aid_{wave},sleep_{wave}").answers.shape == (60, 3, 2)


def test_codes_are_declared_by_pattern_or_by_name(frame):
    frame.loc[:8, "sad"] = 9
    with pytest.raises(InputError, match="--missing sad=9"):
        read(widened(frame), WIDE)
    for name in ("sad", "sad_{wave}"):
        assert (read(widened(frame), WIDE, missing={name: 9}).answers[:3, :, 0] == -1).all()


def test_changing_predictors_are_carried_only_past_the_last_answers(frame):
    ages, doses = frame["age"][::3].to_numpy(), by_wave(frame, "dose").copy()
    frame["age"] = frame["age"].where(frame["wave"] == 2)
    dataset = read(frame.drop([0, 5]), predictors="age,dose", transition_predictors="age,dose,wave")
    doses[0, 0], doses[1, 2] = np.nan, doses[1, 1]  # The second person has left by then.
    np.testing.assert_array_equal(dataset.predictors, np.column_stack([ages, doses[:, 0]]))
    wanted = np.column_stack([np.repeat(ages, 2), doses[:, 1:].ravel(), [2, 3] * 60])
    np.testing.assert_array_equal(dataset.transition_predictors, wanted)
    assert dataset.codebook.distribution.learned and dataset.codebook.waves.distribution.learned
    assert "'dose' was taken at the first wave, '1'" in panel_notes(dataset.codebook)[0]


def test_transition_predictors_are_checked_in_the_intervals(frame):
    frame["late"] = (frame["wave"] > 1) * 1.0
    with pytest.raises(InputError, match="'late' is constant"):
        read(frame, transition_predictors="late")
    with pytest.raises(InputError, match="collinear"):
        read(frame.assign(twice=2 * frame["dose"]), transition_predictors="dose,twice")
    frame.loc[[0, 4], "dose"] = 0
    with pytest.raises(InputError, match="-inf in row 5"):
        read(frame, transition_predictors="log(dose)")


@pytest.mark.parametrize("option", ["weights", "counts", "clusters", "strata", "outcomes"])
def test_a_persons_own_column_is_given_once_or_the_same_throughout(frame, option):
    frame["x"] = frame["id"] % 4 + 1.0
    once = frame.assign(x=frame["x"].where(frame["wave"] == 1 + frame["id"] % 3))
    (one, _, first), (other, _, second) = (
        read_study(f, LONG | {option: "x"}) for f in (frame, once)
    )
    assert_same(one, other)
    found = {
        "weights": lambda: other.weights * 2.5,
        "counts": lambda: other.counts,
        "outcomes": lambda: second.outcomes["x"],
    }
    if option in found:
        np.testing.assert_allclose(found[option](), frame["x"][::3])
    else:
        assert other.codebook.survey.unit_count == (4 if option == "clusters" else 60)
    assert first.outcomes.equals(second.outcomes)
    frame.loc[4, "x"] = 1
    with pytest.raises(InputError, match="'3' in row 4 and '1' in row 5, both for the id '102'"):
        read(frame, **{option: "x"})


def test_people_and_file_rows_are_accounted_for(frame):
    frame.loc[3:5, ITEMS] = np.nan
    frame.loc[10, ITEMS] = np.nan
    dataset, source, _ = read_study(frame, LONG | {"where": "id != 103 and wave != 3"})
    assert dataset.excluded.to_dict("index") == {
        102: {"row": 4, "reason": "no answers"},
        103: {"row": 7, "reason": "outside the rows chosen"},
    }
    assert (source.rows, source.rows_used, source.file_rows, source.occasions) == (60, 58, 180, 115)
    back = dataset.file_rows.spread(
        np.where(dataset.answers < 0, np.nan, dataset.answers), dataset.used
    )
    wanted = frame["sad"].where((frame["id"] != 103) & (frame["wave"] != 3))
    np.testing.assert_array_equal(back[:, 0], wanted)
    assert list(dataset.file_rows.ids(dataset.index)) == list(frame["id"])

    wide = read(widened(frame), WIDE, where="id != 103 and wave != 3")
    assert_same(dataset, wide)
    assert list(wide.excluded["row"]) == [2, 3]
    back = wide.file_rows.spread(wide.attended, wide.used)
    np.testing.assert_array_equal(back[:4], [[1, 1], [np.nan] * 2, [np.nan] * 2, [1, 0]])


def test_a_condition_on_a_column_given_once_chooses_whole_people(frame):
    once = frame.assign(arm=frame["arm"].where(frame["wave"] == 1))
    assert read(once, where="arm == 'new'").attended.sum() == 60


def test_a_missed_wave_is_not_a_row_of_unticked_boxes(frame):
    frame["sad"] = frame["sad"].map({1: "x"})
    frame.loc[1, ITEMS] = np.nan
    dataset = read(widened(frame), WIDE, ticks="sad")
    assert dataset.attended.sum() == (dataset.answers[:, :, 0] >= 0).sum() == 179
    with pytest.raises(InputError, match="looks like one at which they ticked nothing"):
        read(widened(frame), WIDE, items="sad_{wave}", ticks="sad")
    with pytest.raises(InputError, match="no column 'sad_2'"):
        read(widened(frame).drop(columns="sad_2"), WIDE, ticks="sad_{wave}")


def test_a_code_that_changes_its_meaning_is_refused(frame, tmp_path):
    import pyreadstat

    labels = {"sad_1": {0: "No", 1: "Yes"}, "sad_2": {0: "Yes", 1: "No"}}
    pyreadstat.write_sav(widened(frame), path := tmp_path / "a.sav", variable_value_labels=labels)
    with pytest.raises(InputError, match="means 'No' in 'sad_1' and 'Yes' in 'sad_2'"):
        read(path, WIDE)


def test_direct_effects_of_the_wave_or_of_a_persons_group(frame):
    dataset = read(widened(frame.drop(1)), WIDE, direct="wave")
    assert dataset.codebook.has_direct_waves and not dataset.codebook.design.terms
    assert dataset.codebook.dependence.groups == ("1", "2", "3")
    assert dataset.groups[:2].tolist() == [[0, 0, 2], [0, 1, 2]]
    assert dataset.occasions.groups[:5].tolist() == [0, 2, 0, 1, 2]
    assert read(frame, direct="arm").groups[:2].tolist() == [[1, 1, 1], [0, 0, 0]]


def test_two_spellings_of_an_id_or_a_wave_are_not_taken_apart(frame):
    with pytest.raises(InputError, match="written as '1', '01'"):
        read(widened(frame).rename(columns={"tired_1": "tired_01"}), WIDE, id=None)
    frame["id"] = frame["id"].astype(str).mask(frame.index == 1, "0101")
    with pytest.raises(InputError, match="both '101' and '0101'"):
        read(frame)
    assert len(read(frame, real={"id": "(distinct)"}).counts) == 61


def test_the_ids_may_be_a_frames_index(frame):
    assert_same(read(frame.set_index("id")), read(frame))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda f: f.assign(wave=f["wave"].mask(f.index == 4, 1)),
            {},
            "'102'.*'1'.*row 4 and row 5",
        ),
        (lambda f: f.assign(id=f["id"].mask(f.index == 4)), {}, "no id for 1 row.*row 5"),
        (lambda f: f.assign(wave=f["wave"].mask(f.index == 4)), {}, "no wave for 1 row.*row 5"),
        (lambda f: f.assign(id=np.nan), {}, "no id for 180 rows"),
        (lambda f: f.assign(wave=np.nan), {}, "no wave for 180 rows"),
        (lambda f: f[f["wave"] == 2], {}, "only the wave '2'"),
        (lambda f: f.assign(wave=f.index / 7), {}, "limit is 50 waves.*times or dates"),
        (lambda f: f.assign(id=f.index), {}, "Nobody has answers at two waves"),
        (lambda f: f, {"id": None}, "Give it in id="),
        (lambda f: f, {"predictors": "wave"}, "both a predictor and the waves"),
        (lambda f: f, {"transition_predictors": "sad"}, "both an item and a predictor"),
        (lambda f: f[::3], {"wave": None, "transition_predictors": "age"}, "for a panel study"),
        (lambda f: f, {"wave": None}, "--id id --wave wave"),
        (widened, WIDE, "Leave out one of them"),
    ],
)
def test_mistakes_in_a_long_file_are_named(frame, change, options, message):
    with pytest.raises(InputError, match=message):
        read(change(frame), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": "sad_{wave},age"}, "write every item with {wave}"),
        ({"items": "s*{wave}"}, "no \\* next to it"),
        ({"items": "glad_{wave}"}, "No column matches 'glad_{wave}'"),
        ({"transition_predictors": "dos_{wave}"}, "No column matches 'dos_{wave}'"),
        ({"predictors": "sad_1"}, "'sad_1' is named by itself"),
        ({"id": "arm"}, "'usual'.*row 1 and row 3"),
        ({"outcomes": "dose_{wave}"}, "no column 'dose_{wave}'"),
    ],
)
def test_mistakes_in_a_wide_file_are_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        read(widened(frame), WIDE, **options)


def test_the_cshq_does_not_pool_waves(frame):
    with pytest.raises(InputError, match="of one time"):
        bayeslcr.cshq.fit(frame, id="id", wave="wave")


@pytest.mark.parametrize("is_wide", [False, True])
def test_inspect_offers_a_command_for_transitions(tmp_path, is_wide):
    from commands import prepared

    frame = long_frame(waves=["w1", "w2", "w3", "w4", "w5"]).assign(sleep=lambda it: it["sad"])
    (widened(frame) if is_wide else frame).to_csv(path := tmp_path / "a.csv", index=False)
    lines = inspect(path).splitlines()
    command = next(line for line in lines if "--wave" in line or "{wave}" in line)
    assert prepared(command.strip()).attended.shape == (60, 5)


def test_inspect_takes_no_numbered_items_for_waves(tmp_path):
    names = [f"{scale}_{number}" for scale in ("anxiety", "mood") for number in (1, 2, 3)]
    answers = np.random.default_rng(0).integers(0, 3, (80, 6))
    pd.DataFrame(answers, columns=names).to_csv(path := tmp_path / "a.csv", index=False)
    assert "panel" not in inspect(path).replace(str(path), "")
