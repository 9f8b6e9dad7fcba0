"""The page's entries give the command that reads the file as the page showed it."""

import shlex
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from commands import prepared
from cyclopts import App
from hypothesis import given, settings
from hypothesis import strategies as st

import bayeslcr
from bayeslcr.app import setup, wording
from bayeslcr.app.fields import FIELDS, fields_of
from bayeslcr.app.preview import Reader
from bayeslcr.app.setup import Answer, Setup
from bayeslcr.app.workspace import DataFile
from bayeslcr.data.guessing.suggestion import by_template
from bayeslcr.data.options.codes import spelled
from bayeslcr.data.options.dependence_options import spelled_pairs
from bayeslcr.data.text import fold, tidy

SIZE = 120


def written(folder, **columns):
    plain = {
        f"q{j}": np.resize(["Never", "Often", "Sometimes", *["Never"] * j], SIZE) for j in (1, 2, 3)
    }
    pd.DataFrame(plain | columns).to_csv(path := folder / "survey.csv", index=False)
    return path


def read_by_command(path, preview):
    assert preview.is_ready, preview.problems
    return prepared(" ".join(["bayeslcr fit", shlex.quote(str(path)), *preview.words]))


def answering(preview, choice, order=""):
    answers = {question.key: Answer(choice, order) for question in preview.questions}
    return replace(preview.setup, answers=answers)


def test_nothing_runs_until_a_doubt_is_answered_and_each_choice_does_as_it_says(tmp_path):
    path = written(tmp_path, age=[99] * 12 + list(np.resize(range(18, 70), SIZE - 12)))
    reader = Reader(path)
    asked = reader.preview(Setup())
    assert not asked.is_ready and not asked.problems
    assert asked.questions[0].labels == ["Treat '99' as no answer", "Keep '99' as real"]
    for choice, lacking in enumerate((12, 0)):
        preview = reader.preview(answering(asked, choice))
        assert read_by_command(path, preview).predictors["age"].isna().sum() == lacking
        assert f", {lacking} missing" in preview.columns[-1].lines[0]
    assert reader.preview(Setup(roles={"age": ""})).is_ready


@pytest.mark.parametrize(
    "columns",
    [
        {"q4": np.resize(["Never", "Often", "-99"], SIZE)},
        {"q4": np.resize(["x", None, None], SIZE), "q5": np.resize([None, "x"], SIZE)},
        {"q4": np.resize(["Cat;Dog", "Dog", "Cat", "Fish;Cat", "Fish"], SIZE)},
        {"age": [*np.resize(range(18, 70), SIZE - 1), 1985]},
        {"age": [*np.resize(range(18, 85), SIZE - 20), *["85 or older"] * 20]},
        {"income": [f"{1 + at // 9}.{at:03}" if at % 2 else str(8 * at) for at in range(SIZE)]},
        {"id": np.arange(SIZE) // 2, "visit": np.resize(["intake", "review"], SIZE)},
    ],
    ids=lambda columns: "-".join(columns),
)
def test_every_choice_settles_its_question(tmp_path, columns):
    reader = Reader(path := written(tmp_path, **columns))
    asked = reader.preview(Setup(kind="once"))
    assert asked.questions
    commands = set()
    for choice in range(len(asked.questions[0].labels)):
        read_by_command(path, preview := reader.preview(answering(asked, choice)))
        commands.add(tuple(preview.words))
    assert len(commands) > 1


def test_answers_in_no_known_order_are_put_in_order_by_the_user(tmp_path):
    reader = Reader(path := written(tmp_path, q4=np.resize(["Oak", "Elm", "Ash"], SIZE)))
    asked = reader.preview(Setup(types={"q4": "ordinal"}))
    preview = reader.preview(answering(asked, 0, "Elm\n Oak\nAsh\n"))
    assert read_by_command(path, preview).codebook.items[3].answers == ("Elm", "Oak", "Ash")


def test_a_table_of_frequencies_is_asked_about(tmp_path):
    table = bayeslcr.datasets.carcinoma().value_counts().reset_index()
    table.to_csv(path := tmp_path / "table.csv", index=False)
    asked = (reader := Reader(path)).preview(Setup())
    sizes = [
        read_by_command(path, reader.preview(answering(asked, it))).counts.sum() for it in (0, 1)
    ]
    assert sizes == [118, len(table)]


def test_a_wide_file_is_read_by_wave_or_by_time_with_its_types(tmp_path):
    rng = np.random.default_rng(0)
    scores = {f"{name}_w{t}": rng.normal(size=SIZE) for name in ("pain", "mood") for t in (1, 2, 3)}
    pd.DataFrame(scores).to_csv(path := tmp_path / "wide.csv", index=False)
    reader = Reader(path)
    waves = read_by_command(path, preview := reader.preview(Setup())).codebook
    assert preview.setup.kind == "waves" and len(waves.waves.names) == 3
    assert [item.type for item in waves.items] == ["normal"] * 2
    assert preview.with_types(["pain=censored"]).types["pain_w2"] == "censored"
    assert "'pain_w3' must be too" in reader.preview(Setup(roles={"pain_w3": ""})).problems[0]
    assert "one type" in reader.preview(Setup(types={"pain_w3": "censored"})).problems[0]
    two = read_by_command(path, reader.preview(Setup(values={"where": "wave != w3"})))
    assert len(two.codebook.waves.names) == 2
    entries = Setup("trajectories", {f"mood_w{t}": "" for t in (1, 2, 3)})
    curves = read_by_command(path, reader.preview(entries)).codebook
    assert curves.growth and [item.name for item in curves.items] == ["pain"]


def test_a_word_for_a_time_in_an_items_name_is_not_its_wave():
    names = [f"{item}_{wave}" for item in ("smoke_month", "binge") for wave in (1, 2)]
    assert list(by_template(names)) == ["smoke_month_{wave}", "binge_{wave}"]


def test_a_field_that_was_not_touched_undoes_nothing(tmp_path):
    people = {"id": np.arange(SIZE) // 3, "wave": np.resize([1, 2, 3], SIZE)}
    file = DataFile(1, written(tmp_path, **people, years=np.arange(SIZE) / 7))
    shown = file.preview().setup
    form = {f"role:{name}": shown.role(name) for name in file.preview().names}
    first, second = file.new_form(shown), file.new_form(shown)
    for change in ({"role:q1": ""}, {}, {"role:years": "time"}, {"role:years": "time"}):
        file.enter(first, form | change)
    file.enter(second, form | {"role:q2": "", "option:scheduler": "elsewhere"})
    found = file.preview()
    assert shown.kind == "waves" and found.setup.kind == "trajectories"
    assert found.setup.given == {"id": "id", "time": "years"}
    assert found.request.items == ["q1", "q3"]


def test_groups_do_not_excuse_the_several_rows_of_each_person(tmp_path):
    people = {"id": np.arange(SIZE) // 3, "wave": np.resize([1, 2, 3], SIZE)}
    reader = Reader(written(tmp_path, **people, region=np.arange(SIZE) // 12))
    asked = reader.preview(Setup("groups", values={"groups": "region"}))
    assert "more than one row" in asked.open_questions[0].doubt.finding
    assert not asked.request.predictors


def test_the_sheet_is_asked_for(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        for name, rows in (("2018", 50), ("2019", 80)):
            pd.read_csv(written(tmp_path)).head(rows).to_excel(book, sheet_name=name, index=False)
    asked = (reader := Reader(path)).preview(Setup())
    assert asked.open_questions[0].labels == ["Read '2018'", "Read '2019'"]
    assert read_by_command(path, reader.preview(answering(asked, 1))).counts.sum() == 80


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (Setup(values={"chains": "many"}), "“Chains” is a whole number, not 'many'."),
        (Setup(kind="groups"), "Choose the column that says which group"),
        (Setup(kind="waves"), "Choose the column of waves"),
        (Setup(values={"where": "nothing == 1"}), "no column 'nothing'"),
    ],
)
def test_a_mistake_is_named_and_the_columns_are_still_there(tmp_path, entries, message):
    preview = Reader(written(tmp_path)).preview(entries)
    assert message in preview.problems[0] and not preview.is_ready
    assert preview.setup.values.items() >= entries.values.items()
    assert preview.names == ["q1", "q2", "q3"]


NAMES = st.text("ab1 ,*?[]{}=:$%!`'\"\\-+()é语", min_size=1, max_size=6).map(
    lambda it: tidy(f"n{it}")
)


@settings(max_examples=25)
@given(st.lists(NAMES, min_size=3, max_size=3, unique_by=fold))
def test_columns_of_any_name_reach_the_command(tmp_path_factory, names):
    columns = {
        name: np.resize(["Never", *["Often"] * at], SIZE) for at, name in enumerate(names, 3)
    }
    path = written(tmp_path_factory.mktemp("names"), **columns)
    roles = dict(zip(names, ("items", "predictors", ""), strict=True))
    entries = Setup(roles=roles, types={names[0]: "ordinal"})
    codebook = read_by_command(path, Reader(path).preview(entries)).codebook
    assert [item.name for item in codebook.items] == ["q1", "q2", "q3", names[0]]
    assert codebook.items[3].type == "ordinal" and len(codebook.design.terms) == 1


def test_every_option_has_one_place_and_a_new_one_needs_no_work():
    placed = [*setup.DESIGN, *setup.FILE, *setup.MAIN, *setup.IN_TABLE]
    placed += [name for kind in setup.KINDS.values() for name in kind.options]
    placed += [name for names in setup.folded_fields().values() for name in names]
    assert sorted(placed) == sorted(FIELDS) and all(field.help for field in FIELDS.values())

    def command(*, flavour: Literal["plain", "salted"] = "plain"):
        """Do nothing.

        Parameters
        ----------
        flavour
            How it tastes.
        """

    (field,) = fields_of(App(default_command=command)).values()
    assert (field.help, field.default, [*field.choices]) == ("How it tastes.", "plain", ["salted"])
    assert field.words("salted") == ["--flavour salted"]


def test_complete_advice_becomes_a_run_and_the_rest_names_its_field():
    pairs = [("it's (a)", "b, $c")]
    findings = [
        f"They overlap. Add trait=True (--trait), or model the worst with {spelled_pairs(pairs)}.",
        "Try more classes, with classes= (--classes), or trait=True (--trait).",
    ]
    trait, paired = wording.advice_in(findings)
    assert (trait.reason, trait.values) == ("They overlap.", {"trait": []})
    assert FIELDS["pairs"].form.read(paired.values["pairs"]) == pairs
    assert wording.plain(findings[1]) == "Try more classes, with “Classes”, or “Trait”."
    assert wording.plain(f"Give {spelled('real', 'q', ['7', '9'])}.") == "Give “Real” q=7,9."
