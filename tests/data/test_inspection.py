import numpy as np
import pandas as pd
import pytest
from commands import prepared

from bayeslcr.data.inspection import inspect


def follow(text):
    """Prepare the data as the suggested command says."""
    return prepared(text.splitlines()[-1])


def test_columns_are_described_and_the_command_works(tmp_path):
    names = ["Q1 tired, often?", "Q2 it's $HOME", "Q3"]
    frame = pd.DataFrame(
        {
            "ID": range(60),
            names[0]: np.resize([1, 2, 3, 9], 60),
            names[1]: np.resize(["Often", "Never", None], 60),
            names[2]: np.resize(["\x1b[2J", "b"], 60),
            "age": np.arange(20, 80),
            "comment": [f"remark number {row}" for row in range(60)],
            "unused": None,
        }
    )
    frame.to_csv(path := tmp_path / "my survey.csv")
    text = inspect(path)
    for part in ("60 rows, 7 columns", "2 answers, 20 missing", "Never (20) | Often (20)"):
        assert part in text
    for part in ("'9' in 15 rows", "age: numbers from 20 to 79", "unused: empty", "free text"):
        assert part in text
    assert "\x1b" not in text
    codebook = follow(text).codebook
    assert [item.name for item in codebook.items] == names
    assert (codebook.design.columns, codebook.id) == (("Intercept", "age"), "ID")


OTHER_PARTS = {
    "codes": "psu SDMVPSU stratum cluster wt_class status form_complete wave Finished freq",
    "amounts": "WTFINAL weight svy_wgt finalwt Duration household_id",
    "dates": "StartDate seen",
}


def test_design_and_bookkeeping_columns_get_no_part(tmp_path):
    random = np.random.default_rng(1)
    columns = {"RespId": range(5000, 5200)}
    columns |= {f"q{number}": random.integers(1, 3, 200) for number in (1, 2, 3)}
    columns |= {name: random.integers(1, 3, 200) for name in OTHER_PARTS["codes"].split()}
    columns |= {name: random.integers(100, 160, 200) for name in OTHER_PARTS["amounts"].split()}
    for name in OTHER_PARTS["dates"].split():
        columns[name] = random.choice(["2025-03-04", "2025-03-05"], 200)
    columns["race"] = random.integers(1, 6, 200)
    pd.DataFrame(columns).to_csv(path := tmp_path / "t.csv", index=False)
    codebook = follow(inspect(path)).codebook
    assert [item.name for item in codebook.items] == ["q1", "q2", "q3"]
    assert [(own.name, len(own.levels)) for own in codebook.design.variables] == [("race", 5)]
    assert (codebook.id, codebook.counts) == ("RespId", None)


def test_counts_are_asked_about_and_never_guessed(tmp_path):
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "Freq": [40, 3, 5, 22]})
    with pd.ExcelWriter(path := tmp_path / "t.xlsx", engine="xlsxwriter") as writer:
        pd.DataFrame({"Notes": ["none"]}).to_excel(writer, sheet_name="Read me", index=False)
        frame.to_excel(writer, sheet_name="The data", index=False, startrow=2)
    text = " ".join(inspect(path).split())
    assert "from the sheet The data" in text and "fit with --counts Freq" in text
    assert "bayeslcr fit" not in text


def test_the_options_given_are_shown_and_kept(tmp_path):
    rows = [
        f"{row % 2},{row % 3},{['a;b', 'b', 'a', 'c;a'][row % 4]},{row % 5}" for row in range(60)
    ]
    (path := tmp_path / "t.csv").write_text("\n".join(rows))
    text = inspect(path, header=False, where="v4 != 0", split="v3")
    assert "Left out: 12 outside the rows chosen" in text and "v3_c: 2 answers" in text
    dataset = follow(text)
    assert dataset.used.sum() == 48 and "v3_c" in [item.name for item in dataset.codebook.items]


def test_no_command_without_items(tmp_path):
    pd.DataFrame({"x": np.linspace(0, 1, 50)}).to_csv(tmp_path / "t.csv")
    assert "No column looks like an item" in inspect(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["nhanes_2017_design", "cesd", "election"])
def test_commands_for_real_surveys(shared, name):
    codebook = follow(inspect(shared / f"data/{name}.csv")).codebook
    assert len(codebook.items) == (20 if name == "cesd" else 12)
    assert not {"SDMVPSU", "SDMVSTRA", "WTMEC2YR"} & {own.name for own in codebook.columns}
    assert not codebook.codes_taken_as_numbers


def test_ordinal_and_measured_items_are_pointed_out_but_not_chosen(tmp_path):
    frame = pd.DataFrame({"id": range(90), "q1": np.resize([1, 2, 3, 4], 90)})
    frame["q2"], frame["q3"] = np.resize([1, 2, 4], 90), np.resize(["red", "green", "blue"], 90)
    frame["age"], frame["bmi"] = np.linspace(20, 70, 90), np.linspace(18, 40, 90)
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    text = inspect(path)
    assert "The items 'q1', 'q2' look ordinal" in text and "items: 'bmi' as normal." in text
    assert {item.type for item in follow(text).codebook.items} == {"categorical"}
    options = [line for line in text.splitlines() if line.startswith("    --")]
    items = prepared(text.splitlines()[-1] + "".join(options)).codebook.items
    assert [item.type for item in items] == ["ordinal", "ordinal", "categorical", "normal"]
