"""Small exports, laid out as each survey platform and statistics package writes them."""

import csv
import gzip
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from commands import prepared, remedied, stop_of

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import prepare
from bayeslcr.data.inspection import inspect
from bayeslcr.data.recoding import recode
from bayeslcr.errors import InputError
from bayeslcr.model.term_prior import kept_terms

SIZE = 48
RANDOM = np.random.default_rng(1)
STEPS = RANDOM.permuted(np.resize(range(4), (3, SIZE)), axis=1).T
BOXES = RANDOM.integers(0, 2, (SIZE, 3))
BOXES[BOXES.sum(axis=1) == 0, 0] = 1
AGES = RANDOM.integers(18, 80, SIZE)
OFTEN = np.array(["Never", "Sometimes", "Often", "Always"])
FOODS = np.array(["Bread", "Fruit, nuts and seeds", "Rice"])


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(rows, name="export.csv", **options):
    if name.endswith(".xlsx"):
        with xlsxwriter.Workbook(name) as workbook:
            sheet = workbook.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    else:
        with open(name, "w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, **options).writerows(rows)
    return name


def check(dataset, file=None):
    """The steps and the boxes are the items. Given the file, new rows are read the same way."""
    np.testing.assert_array_equal(dataset.answers, np.hstack([STEPS, BOXES]))
    assert all(item.ordered for item in dataset.codebook.items)
    if file:
        again = recode(Codebook.from_json(dataset.codebook.to_json()), file)
        np.testing.assert_array_equal(again.answers, dataset.answers)
        pd.testing.assert_frame_equal(again.excluded, dataset.excluded)


def foods(row, separator):
    return separator.join(FOODS[BOXES[row] == 1])


def qualtrics(numeric, imports=True):
    names = "StartDate Status IPAddress Progress Finished ResponseId DistributionChannel"
    names = [*names.split(), "Q1_1", "Q1_2", "Q1_3", "Q2", "Q2_4_TEXT", "age"]
    questions = ["Start Date", "Response Type", "IP Address", "Progress", "Finished", "Response ID"]
    questions += ["Distribution Channel", *(f"How often - {own}" for own in ("Run", "Nap", "Cook"))]
    questions += ["What do you eat?", "What do you eat? - Other - Text", "Your age"]
    rows = [names, questions]
    if imports:
        rows.append([f'{{"ImportId":"{name}"}}' for name in names])
    for row in range(-3, SIZE):
        status = {-3: (1, "Survey Preview"), -2: (2, "Survey Test"), -1: (8, "Spam")}
        code, words = status.get(row, (0, "IP Address"))
        start = ["2025-03-04 10:00:00", code if numeric else words, "192.0.2.1", 100, "True"]
        start += [f"R_{row + 3}", "preview" if row == -3 else "anonymous"]
        steps = STEPS[row] + 1 if numeric else OFTEN[STEPS[row]]
        eaten = ",".join(map(str, np.flatnonzero(BOXES[row]) + 1)) if numeric else foods(row, ",")
        comment = "Eels, on my birthday in May" if row == 5 else ""
        rows.append([*start, *steps.tolist(), eaten, comment, int(AGES[row])])
    return rows


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("name", ["export.csv", "export.xlsx"])
def test_qualtrics(numeric, name):
    save(qualtrics(numeric, imports=name.endswith("csv")), name)
    dataset = remedied(f"bayeslcr fit {name} --items 'Q*' --predictors age --id ResponseId")
    check(dataset, name)
    assert dataset.excluded["reason"].tolist() == ["marked as a preview, a test or spam"] * 3
    assert dataset.codebook.items[1].label == "How often - Nap"
    assert [item.name for item in dataset.codebook.set_aside] == ["Q2_4_TEXT"]
    check(prepared(inspect(name).splitlines()[-1]))
    assert prepare(name, "Q1*", where="Status != ''").used.all()


def redcap():
    rows = [["record_id", "redcap_event_name", "age", "intake_complete", "m1", "m2", "m3"]]
    rows[0] += ["eat___1", "eat___2", "eat___3", "diet_complete"]
    for row in range(SIZE + 4):
        opened = [*STEPS[row % SIZE].tolist(), *BOXES[row % SIZE].tolist(), 2]
        form = opened if row < SIZE else ["", "", "", 0, 0, 0, 0]
        rows.append([row + 1, "baseline_arm_1", int(AGES[row % SIZE]), 2, *form])
        rows.append([row + 1, "month_6_arm_1", "", "", 1, 1, 0, 0, 1, 0, 2])
    return rows


@pytest.mark.parametrize("id", ["", " --id record_id"])
def test_redcap(id):
    command = f"bayeslcr fit {save(redcap())} --items 'm*,eat*' --predictors age{id}"
    message = stop_of(command)[0]
    assert "'diet_complete' has '0' in 4 rows" in message and "'month_6_arm_1'" in message
    check(remedied(command), "export.csv")
    check(prepared(inspect("export.csv").splitlines()[-1]))


def test_new_rows_can_be_chosen_otherwise():
    where = "redcap_event_name == baseline_arm_1 and diet_complete == 2"
    codebook = prepare(save(redcap()), "m*,eat*", where=where).codebook
    later = recode(codebook, "export.csv", where="redcap_event_name == month_6_arm_1")
    assert later.used.sum() == SIZE + 4
    bare = pd.read_csv("export.csv").filter(regex="^m|eat")
    assert recode(codebook, bare).used.all()


def surveymonkey():
    upper = ["Respondent ID", "Collector ID", "Start Date", "How often do you", "", ""]
    upper += ["What do you eat?", "", "", "", "What is your age?", "Do you agree to take part?"]
    lower = ["", "", "", "Run", "Nap", "Cook", *FOODS, "Other (please specify)"]
    rows = [upper, [*lower, "Open-Ended Response", "Response"]]
    for row in range(SIZE):
        start = [114_000_000 + row, 4_000_001, "03/04/2025 10:00:00 AM"]
        boxes = [*np.where(BOXES[row], FOODS, "").tolist(), "Eels" if row == 3 else ""]
        rows.append([*start, *OFTEN[STEPS[row]].tolist(), *boxes, int(AGES[row]), "Yes"])
    return rows


@pytest.mark.parametrize("name", ["export.csv", "export.xlsx"])
def test_surveymonkey(name):
    command = f"bayeslcr fit {save(surveymonkey(), name)} --items 'How*,What do*'"
    dataset = remedied(f"{command} --predictors 'What is your age?' --id 'Respondent ID'")
    check(dataset, name)
    assert dataset.codebook.items[1].name == "How often do you - Nap"
    assert dataset.index[0] == "114000000"
    check(prepared(inspect(name).splitlines()[-1]))
    other = prepare(name, "What do*", ticks="What do*").codebook.items[-1]
    assert (other.name[-8:], other.answers) == ("specify)", ("No", "Yes"))


def test_surveymonkey_through_pandas():
    frame = pd.read_csv(save(surveymonkey()))
    check(prepare(frame, "How*,What do*", ticks=["*Bread", "*seeds", "*Rice"]))


@pytest.mark.parametrize("separator", [";", ", "])
def test_google_forms(separator):
    rows = [["Timestamp", *(f"How often do you [{own}]" for own in ("Run", "Nap", "Cook"))]]
    rows[0] += ["What do you eat? Tick all, if any", "Any comments?"]
    for row in range(SIZE):
        eaten = foods(row, separator) + (f"{separator}eels that my aunt sends" if row == 7 else "")
        comment = "Thanks" if row < 2 else ""
        rows.append(["2025/03/04 9:15:02 AM CET", *OFTEN[STEPS[row]], eaten, comment])
    dataset = remedied(f"bayeslcr fit {save(rows)} --items 'How often do you [*],What*,Any*'")
    check(dataset, "export.csv")
    assert dataset.codebook.items[4].name.endswith("if any - Fruit, nuts and seeds")
    assert "aunt" not in str(dataset.codebook) and "Thanks" not in str(dataset.codebook)


@pytest.mark.parametrize("marks", [("", "Y"), ("No", "Yes")])
def test_limesurvey(marks):
    rows = [["id", "submitdate", "lastpage", "startlanguage", "seed"]]
    rows[0] += [f"{question}[SQ00{part}]" for question in ("A1", "B1") for part in (1, 2, 3)]
    rows[0] += ["B1[other]"]
    for row in range(SIZE):
        start = [row + 1, "1980-01-01 00:00:00", 2, "en", 900_000 + 7 * row]
        boxes = [marks[box] for box in BOXES[row]]
        rows.append([*start, *OFTEN[STEPS[row]], *boxes, "eels" if row < 3 else ""])
    name = save(rows, delimiter=";", quoting=csv.QUOTE_ALL)
    check(prepare(name, "A1[*],B1[*]", ticks="B1[SQ*]"), name)
    check(prepared(inspect(name).splitlines()[-1]))


@pytest.mark.parametrize("separator", ["   ", "\t", ",", ";"])
def test_mplus_has_no_header(separator):
    table = np.column_stack([STEPS, BOXES, AGES + 0.5]).astype(object)
    table[2, -1] = "*"
    with open("export.dat", "w") as file:
        padding = " " if separator.isspace() and separator != "\t" else ""
        file.writelines(padding + separator.join(map(str, row)) + padding + "\n" for row in table)
    dataset = remedied("bayeslcr fit export.dat --items 'v[1-6]' --outcomes v7")
    check(dataset, "export.dat")
    check(prepare(save(table.tolist(), "export.xlsx"), "v[1-6]", header=False))
    named = save([[f"v{number}" for number in range(1, 8)], *table.tolist()])
    check(recode(dataset.codebook, named))


def test_words_with_no_header_and_numbers_as_names():
    with pytest.raises(InputError, match="--no-header"):
        prepare(save(OFTEN[STEPS].tolist()), "*")
    assert prepare(save([[1, 2, 3], *STEPS.tolist()]), "*").answers.shape == (SIZE, 3)
    assert prepare(save([[3, 1, 2], *STEPS.tolist()]), "*", header=True).answers.shape == (SIZE, 3)


def test_the_default_of_write_table_in_r():
    with open("export.txt", "w") as file:
        file.write('"q1" "q2" "q3" "what else"\n')
        for row in range(SIZE):
            file.write(
                f'"{row + 1}" {STEPS[row, 0]} {STEPS[row, 1]} "{OFTEN[STEPS[row, 2]]}" "a, b"\n'
            )
    np.testing.assert_array_equal(prepare("export.txt", "q*").answers, STEPS)


def test_sas_transport():
    frame = pd.DataFrame(STEPS, columns=["Q1", "Q2", "Q3"], dtype=float)
    pyreadstat.write_xport(frame, "export.xpt", column_labels=["Run", "Nap", "Cook"])
    dataset = prepare("export.xpt", "Q*")
    np.testing.assert_array_equal(dataset.answers, STEPS)
    assert (dataset.codebook.items[0].label, dataset.codebook.items[0].answers[0]) == ("Run", "0")


@pytest.mark.parametrize(("real", "preview"), [("IP-Adresse", "Umfragevorschau"), ("0", "1")])
def test_previews_in_a_translated_export(real, preview):
    rows = [["Antworttyp", "Antwort-ID", "Wie oft?"], ['{"ImportId":"status"}', "", ""]]
    rows += [[real if row else preview, f"R_{row}", row % 3] for row in range(SIZE)]
    pd.DataFrame(rows, columns=["Status", "ResponseId", "Q1"]).to_csv("export.csv", index=False)
    assert prepare("export.csv", "Q1").excluded["row"].tolist() == [1]


def test_sas_data_set():
    """The file is a made-up table, converted from Stata's format by ReadStat's own command."""
    packed = Path(__file__).with_name("made_up.sas7bdat.gz").read_bytes()
    Path("export.sas7bdat").write_bytes(gzip.decompress(packed))
    dataset = prepare("export.sas7bdat", "q*", "age")
    assert dataset.answers.tolist() == [[0, 0], [1, 1], [2, 0]] * 3
    assert dataset.codebook.items[0].label == "Trouble sleeping"
    assert dataset.codebook.items[1].answers == ("Never", "Often")
    assert dataset.predictors["age"].tolist()[:4] == [30.5, 31.5, 32.5, 34.5]


@pytest.mark.parametrize("separator", [" ", "/", " + ", "\n"])
def test_lists_with_a_separator_that_answers_could_hold(separator):
    options = np.array(["bike", "bus", "car"])
    frame = pd.DataFrame({"q": [separator.join(options[row > 0]) for row in BOXES]})
    frame.assign(age=AGES).to_csv("export.csv", index=False)
    dataset = remedied("bayeslcr fit export.csv --items q")
    np.testing.assert_array_equal(dataset.answers, BOXES)
    new = pd.DataFrame({"q": [f"bike{separator}car"]})
    assert recode(dataset.codebook, new).answers.tolist() == [[1, 0, 1]]


@pytest.mark.parametrize("lists", [["3,1", "2,4"], ["1,5", "2,5"]])
def test_lists_of_codes_that_could_be_decimals(lists):
    frame = pd.DataFrame({"q": STEPS[:, 0], "pets": np.resize([*"12345", *lists], SIZE)})
    with pytest.raises(InputError, match="a decimal or a list"):
        prepare(frame, "q", "pets")


def test_thousands_beside_hundreds_in_a_file_with_semicolons():
    frame = pd.DataFrame({"q": STEPS[:, 0], "pay": [f"{age * 50:,}" for age in [18, *AGES[1:]]]})
    frame.to_csv("export.csv", sep=";", index=False)
    dataset = remedied("bayeslcr fit export.csv --items q --predictors pay")
    assert dataset.predictors["pay"].tolist() == [900, *AGES[1:] * 50]


def test_inspect_finds_spaces_between_columns():
    pd.DataFrame(STEPS, columns=["q1", "q2", "q3"]).to_csv("export.txt", sep=" ", index=False)
    np.testing.assert_array_equal(prepared(inspect("export.txt").splitlines()[-1]).answers, STEPS)


def test_keep_takes_a_split_columns_name_for_all_its_terms():
    frame = pd.DataFrame({"q": STEPS[:, 0], "age": AGES, "pets_owned": STEPS[:, 1]})
    frame["pets"] = [";".join(FOODS[row > 0]) for row in BOXES]
    codebook = prepare(frame, "q", ["pets * age", "pets_owned"], split="pets").codebook
    design = Codebook.from_json(codebook.to_json()).design
    kept = np.array([term.name for term in design.terms])[kept_terms(design, ["pets"])]
    assert kept.tolist() == ["pets_Bread", "pets - Fruit, nuts and seeds", "pets_Rice"]


def test_the_sas_file_of_nhanes(shared):
    options = {"id": "SEQN", "missing": [7, 9]}
    own = prepare(shared / "data/formats/DPQ_J.xpt", "DPQ0*", **options)
    other = prepare(shared / "data/nhanes_2017_design.csv", "DPQ0*", **options)
    np.testing.assert_array_equal(own.answers, other.answers)
    assert own.index.equals(other.index) and own.codebook.items[0].answers == tuple("0123")


def test_spss_dots_dates_and_nominal_codes():
    days = pd.date_range("2024-01-01", periods=SIZE).date
    frame = pd.DataFrame({"q": STEPS[:, 0], "day": days, "area": np.resize(range(1, 6), SIZE)})
    pyreadstat.write_sav(
        frame,
        "export.sav",
        variable_value_labels={
            "q": {0: "Low", 1: ".", 2: ".", 3: "High"},
            "area": {1: "N", 2: "S"},
        },
        missing_ranges={"day": [{"lo": 0, "hi": 86_400}]},
        variable_measure={"area": "nominal"},
    )
    codebook = prepare("export.sav", "q", "area").codebook
    assert codebook.items[0].answers == ("Low", "1", "2", "High")
    assert codebook.design.variables[0].levels == ("N", "S", "3", "4", "5")
    assert "day: dates" in inspect("export.sav")


def test_spss_in_another_encoding_than_it_names():
    pyreadstat.write_sav(pd.DataFrame({"q": ["caf# noir", "the"] * 5}), "export.sav")
    with open("export.sav", "r+b") as file:
        content = file.read().replace(b"caf#", b"caf\xe9")
        file.seek(0)
        file.write(content)
    assert "café noir" in remedied("bayeslcr fit export.sav --items q").codebook.items[0].answers


def test_hidden_sheets_and_merged_cells():
    with xlsxwriter.Workbook("export.xlsx") as workbook:
        hidden, shown = workbook.add_worksheet("Pilot"), workbook.add_worksheet("Clean")
        for sheet, steps in ((hidden, STEPS[:9]), (shown, STEPS)):
            for number, row in enumerate([["q1", "q2", "q3"], *steps.tolist()], start=2):
                sheet.write_row(number, 1, row)
        shown.write(2, 4, "site")
        shown.merge_range(3, 4, 22, 4, "A")
        shown.merge_range(23, 4, SIZE + 2, 4, "B")
        shown.activate()
        hidden.hide()
    sites = prepare("export.xlsx", "q*", "site").predictors["site"]
    assert sites.tolist() == ["A"] * 20 + ["B"] * (SIZE - 20)
    assert len(prepare("export.xlsx", "q*").index) == SIZE
    assert len(prepare("export.xlsx", "q*", sheet="Pilot").index) == 9


@pytest.mark.parametrize(
    "strays",
    [
        [["", *STEPS.sum(axis=0)]],
        [["Mean", 1.5, 1.5, 1.5], ["SD", 1.13, 1.13, 1.13]],
        [["", 1.52, 1.48, 1.5]],
        [["Max", 3, 3, 3]],
        [["id", "q1", "q2", "q3"]],
    ],
)
def test_rows_that_are_no_respondents(strays):
    rows = [["id", "q1", "q2", "q3"], *([row, *STEPS[row]] for row in range(SIZE))]
    dataset = remedied(f"bayeslcr fit {save(rows + strays)} --items 'q*' --id id")
    np.testing.assert_array_equal(dataset.answers, STEPS)


def test_repeated_ids_with_no_occasion():
    frame = pd.DataFrame({"id": [1, 1, *range(2, SIZE)], "q": STEPS[:, 0], "age": AGES})
    with pytest.raises(InputError, match=r"'1' in rows 1 and 2.*Keep one row for each person"):
        prepare(frame, "q", id="id")


def test_a_split_column_as_a_predictor_and_with_blanks():
    pets = np.resize(["1", "2,4", "", "1,2", "4", "-9", "2", "1,4"], SIZE)
    frame = pd.DataFrame({"q": STEPS[:, 0], "age": AGES, "pets": pets})
    options = {"split": "pets", "missing": {"pets": -9}, "missing_predictors": "drop"}
    dataset = prepare(frame, "q", "age + pets", **options)
    assert [term.name for term in dataset.codebook.design.terms][1:] == [
        "pets_1",
        "pets_2",
        "pets_4",
    ]
    assert dataset.used.sum() == SIZE * 6 / 8
    assert prepare(frame, "q", "pets_4", ticks="pets", **options).used.sum() == SIZE * 7 / 8
    with pytest.raises(InputError, match="--missing pets=-9"):
        prepare(frame, "q", "pets", split="pets")
    with pytest.raises(InputError, match="'1,3' in row 1, but its options"):
        recode(dataset.codebook, frame.assign(pets="1,3"))


@pytest.mark.parametrize(
    "cells",
    [
        ["Yes, often", "Yes, sometimes", "Yes", "No", "No, never"],
        ["1", "1,5", "2", "2,5", "5"],
        ["Under $5,000", "$5,000 to $10,000", "Over $10,000"],
        [f"{whole},{tenth}" for whole in range(1, 6) for tenth in range(10)],
    ],
)
def test_commas_that_make_no_list(cells):
    frame = pd.DataFrame({"q": np.resize([1, 2], 100), "x": np.resize(cells, 100)})
    assert len(prepare(frame, "q", "x").codebook.design.terms) == 1


def test_a_column_of_answers_is_no_tick_box():
    frame = pd.DataFrame({"a": STEPS[:, 0], "b": np.where(BOXES[:, 0], 1, -99)})
    with pytest.raises(InputError, match="a tick box has one mark"):
        prepare(frame, "a", ticks="a")
    with pytest.raises(InputError, match="--missing b=-99"):
        prepare(frame, "b", ticks="b")


def test_boxes_that_hold_their_own_names():
    save([FOODS.tolist(), *np.where(BOXES, FOODS, "").tolist()])
    np.testing.assert_array_equal(remedied("bayeslcr fit export.csv --items '*'").answers, BOXES)


@pytest.mark.parametrize("role", ["predictors", "outcomes"])
def test_a_tick_box_that_is_no_item(role):
    frame = pd.DataFrame({"q": STEPS[:, 0], "smokes": np.where(BOXES[:, 1], 1, np.nan)})
    with pytest.raises(InputError, match="--ticks smokes"):
        prepare(frame, "q", **{role: "smokes"})


def test_redcap_with_repeats_within_events():
    rows = [["record_id", "redcap_event_name", "redcap_repeat_instance", "q1", "q2", "q3"]]
    for event, instance in product(["week_1", "week_2"], [1, 2]):
        rows += [[row, event, instance, *STEPS[row]] for row in range(SIZE)]
    command = f"bayeslcr fit {save(rows)} --items 'q*'"
    np.testing.assert_array_equal(remedied(command).answers, STEPS)
    every = "redcap_event_name != '' and redcap_repeat_instance != ''"
    assert prepare("export.csv", "q*", where=every).used.all()


def test_the_answers_of_other_items_are_not_the_options_of_a_list():
    frame = pd.DataFrame({"q1": OFTEN[STEPS[:, 0]], "q2": [foods(row, ";") for row in range(SIZE)]})
    dataset = prepare(frame, "q*", split="q2", answers=OFTEN)
    np.testing.assert_array_equal(dataset.answers[:, 1:], BOXES)
    dataset = prepare(frame, "q2", split="q2", answers={"q2": FOODS[::-1]})
    np.testing.assert_array_equal(dataset.answers, BOXES[:, ::-1])
