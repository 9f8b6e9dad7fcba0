import argparse
import shlex

import numpy as np
import pandas as pd

from bayeslcr.data.dataset import prepare
from bayeslcr.data.inspection import inspect
from bayeslcr.data.options import by_column


def follow(text):
    """Prepare the data as the suggested command says."""
    parser = argparse.ArgumentParser()
    parser.add_argument("data")
    for option in ("--items", "--predictors", "--missing"):
        parser.add_argument(option, action="append")
    for option in ("--id", "--counts", "--sheet", "--out"):
        parser.add_argument(option)
    words = shlex.split(text.splitlines()[-1])
    assert words[:2] == ["bayeslcr", "fit"]
    options = vars(parser.parse_args(words[2:]))
    del options["out"]
    return prepare(**options | {"missing": by_column(options["missing"])})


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
    for part in ("9 (15 rows)", "age: numbers from 20 to 79", "unused: empty", "free text"):
        assert part in text
    assert "\x1b" not in text
    codebook = follow(text).codebook
    assert [item.name for item in codebook.items] == names
    assert (codebook.design.columns, codebook.id) == (("Intercept", "age"), "ID")


def test_a_frequency_table_on_a_second_sheet(tmp_path):
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "Freq": [40, 3, 5, 22]})
    with pd.ExcelWriter(path := tmp_path / "t.xlsx", engine="xlsxwriter") as writer:
        pd.DataFrame({"Notes": ["none"]}).to_excel(writer, sheet_name="Read me", index=False)
        frame.to_excel(writer, sheet_name="The data", index=False, startrow=2)
    assert follow(inspect(path)).counts.tolist() == [40, 3, 5, 22]


def test_no_command_without_items(tmp_path):
    pd.DataFrame({"x": np.linspace(0, 1, 50)}).to_csv(tmp_path / "t.csv")
    assert "No column looks like an item" in inspect(tmp_path / "t.csv")
