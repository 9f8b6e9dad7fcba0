"""The screens before a run: the file, its columns, and the kind of study."""

import threading
from dataclasses import replace
from importlib.resources import files

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from bayeslcr.app import setup
from bayeslcr.app.fields import FIELDS
from bayeslcr.app.lookup import data_file, workspace
from bayeslcr.app.setup import Answer, Setup
from bayeslcr.app.workspace import DataFile
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.data.limits import MAX_UPLOAD_BYTES

views = Blueprint("study", __name__)

_TOO_LARGE = (
    f"The file is over the limit of {MAX_UPLOAD_BYTES // 10**6:,} MB. Save only the rows and "
    "columns that you need."
)
_LAST_REPLY_SECONDS = 0.3  # for the page that says so to be sent, before the server stops


@views.get("/")
def home(problem: str = "") -> ResponseReturnValue:
    limit = {"bytes": MAX_UPLOAD_BYTES, "message": _TOO_LARGE}
    return render_template("home.html", problem=problem, limit=limit)


@views.app_errorhandler(HTTPException)
def refusal(error: HTTPException) -> ResponseReturnValue:
    problems = {
        404: "There is no such page.",
        413: _TOO_LARGE,
        500: "That went wrong, through a fault in bayeslcr. The window that started it says more.",
    }
    status = error.code or 500
    problem = problems.get(status, error.description)
    return home(f"{problem} Nothing is lost."), status  # type: ignore[return-value]


@views.post("/files")
def upload() -> ResponseReturnValue:
    given = request.files.get("file")
    if not (given and given.filename):
        return home("Choose a file first."), 400  # type: ignore[return-value]
    return to_screen(workspace().add_file(given.filename, given.stream), "columns")


@views.post("/demo")
def demo() -> ResponseReturnValue:
    from bayeslcr import datasets

    with (files(datasets) / "nhanes.csv").open("rb") as content:
        file = workspace().add_file("nhanes.csv", content)
    roles = dict.fromkeys(file.preview().names, setup.UNUSED)
    roles |= dict.fromkeys(datasets.NHANES_ITEMS, "items")
    roles |= dict.fromkeys(datasets.NHANES_PREDICTORS, "predictors")
    file.entries, file.credit = Setup(roles=roles), datasets.NHANES_CREDIT
    return to_screen(file, "columns")


def to_screen(file: DataFile, screen: str, anchor: str | None = None) -> ResponseReturnValue:
    return redirect(url_for("study.show", number=file.number, screen=screen, _anchor=anchor), 303)


@views.get("/files/<int:number>/<any(columns, study):screen>")
def show(number: int, screen: str) -> ResponseReturnValue:
    file = data_file(number)
    preview = file.preview()
    if screen == "study" and not preview.columns:
        return to_screen(file, "columns")
    if screen == "study":
        workspace().prepare_worker()
    context: dict[str, object] = {"fields": FIELDS, "layout": setup, "types": ITEM_TYPES}
    context["form"] = file.new_form(preview.setup)
    return render_template(f"{screen}.html", file=file, screen=screen, preview=preview, **context)


@views.post("/files/<int:number>/<any(columns, study):screen>")
def enter(number: int, screen: str) -> ResponseReturnValue:
    """Keep what was entered, and then do what its button says. With none, it is only kept."""
    file, action = data_file(number), request.form.get("action")
    file.enter(int(request.form["form"]), request.form)
    if action is None:
        return "", 204
    if action == "run":
        return start(file)
    if action == "likelier":
        questions = (it for it in file.preview().open_questions if it.doubt.remedy)
        answers = {question.key: Answer(0) for question in questions}
        file.entries = replace(file.entries, answers={**file.entries.answers, **answers})
    if action == "next" and file.preview().columns and not file.preview().open_questions:
        return to_screen(file, "study")
    return to_screen(file, screen, "attention")


def start(file: DataFile) -> ResponseReturnValue:
    """Start a run with the file's entries, or show what must be settled first."""
    preview = file.preview()
    if not preview.is_ready:
        return to_screen(file, "study", "attention")
    run = workspace().add_run(file, preview)
    return redirect(url_for("runs.show", number=file.number, run=run.number), 303)


@views.route("/stop", methods=["GET", "POST"])
def stop() -> ResponseReturnValue:
    if request.method == "POST":
        threading.Timer(_LAST_REPLY_SECONDS, workspace().stopping.set).start()
    return render_template("stop.html", stopped=request.method == "POST")
