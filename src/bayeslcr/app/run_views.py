"""The screens of a run: its progress, its results and downloads, and the runs side by side."""

import secrets
from dataclasses import replace
from pathlib import Path

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from bayeslcr.app.guard import REPORT_POLICY
from bayeslcr.app.lookup import data_file, numbered, workspace
from bayeslcr.app.runs import Run, differences
from bayeslcr.app.study_views import start, to_screen

views = Blueprint("runs", __name__, url_prefix="/files/<int:number>/runs")

_CLASSES = "classes.csv"
_COMPARED = "1-6"  # numbers of classes, as the command compares by default
DOWNLOADS = {
    "report.docx": ("Manuscript", "Word: methods, results, tables and figures"),
    "report.html": ("Report", "As it is shown here, in one file"),
    "tables.xlsx": ("Tables", "Excel, with a row for each respondent"),
    _CLASSES: ("Your file with the classes", "CSV, with each row's class added"),
    "fit.nc": ("Fit", "To open in Python or R. It holds the answers."),
}


def _run(number: int, run: int) -> Run:
    return numbered(data_file(number).runs, run)


def _finished(number: int, run: int) -> Run:
    found = _run(number, run)
    return found if found.fitting.succeeded else abort(404)


def _back(number: int, run: int) -> ResponseReturnValue:
    return redirect(url_for(".show", number=number, run=run), 303)


@views.get("/")
def compare(number: int) -> ResponseReturnValue:
    file = data_file(number)
    return render_template("runs.html", file=file, screen="runs", differing=differences(file.runs))


@views.get("/<int:run>")
def show(number: int, run: int, problem: str = "") -> ResponseReturnValue:
    shown = _run(number, run)
    has_results = shown.fitting.succeeded and shown.latest.ended.is_set()
    return render_template(
        "results.html" if has_results else "progress.html",
        file=data_file(number),
        screen="runs",
        run=shown,
        downloads=DOWNLOADS,
        compared=_COMPARED,
        problem=problem,
    )


@views.get("/<int:run>/progress")
def progress(number: int, run: int) -> ResponseReturnValue:
    """Say how far the job has got. The reply waits a moment, and comes at once if it ends."""
    job = _run(number, run).latest
    return {"ended": job.ended.wait(0.4), "stage": job.stage, "fraction": job.fraction}


@views.post("/<int:run>/cancel")
def cancel(number: int, run: int) -> ResponseReturnValue:
    job = _run(number, run).latest
    job.cancel()
    job.ended.wait(5)
    return _back(number, run)


@views.get("/<int:run>/report")
def report(number: int, run: int) -> ResponseReturnValue:
    content = (_finished(number, run).results / "report.html").read_bytes()
    return content, {"Content-Security-Policy": REPORT_POLICY}


@views.get("/<int:run>/download/<name>")
def download(number: int, run: int, name: str) -> ResponseReturnValue:
    finished = _finished(number, run)
    path = finished.results / name if name in DOWNLOADS else abort(404)
    if name == _CLASSES and not path.exists():
        written = path.with_stem(secrets.token_hex(4))  # A second click may come before this ends.
        workspace().start(job := finished.appending(written))
        job.ended.wait()
        if not job.succeeded:
            return show(number, run, job.message)
        written.replace(path)
    own_name = f"{Path(finished.file_name).stem}-run-{run}-{name}"
    return send_file(path, as_attachment=True, download_name=own_name)


@views.post("/<int:run>")
def enter(number: int, run: int) -> ResponseReturnValue:
    """Keep what was entered, and then do what its button says. With none, it is only kept."""
    file, earlier = data_file(number), _run(number, run)
    entries = request.form.to_dict()
    action, _, detail = entries.pop("action", "").partition(":")
    earlier.entries |= entries
    if not action:
        return "", 204
    if action == "name":
        workspace().start(_finished(number, run).relabelling())
        return _back(number, run)
    file.entries = earlier.setup
    if action == "classes":
        file.entries = earlier.setup.with_values({"classes": entries.get("classes", "")})
    elif action == "compare":
        file.entries = earlier.setup.with_values({"compare": _COMPARED})
    elif action == "advice" and detail.isdecimal():
        values = dict(numbered(_finished(number, run).advice, int(detail)).values)
        if "types" in values:
            file.entries = file.preview().with_types(values.pop("types"))
        coded = dict.fromkeys(values.pop("categorical", []), True)
        file.entries = replace(file.entries, categorical={**file.entries.categorical, **coded})
        texts = {name: "\n".join(lines) or "true" for name, lines in values.items()}
        file.entries = file.entries.with_values(texts)
    else:
        return to_screen(file, "study")
    return start(file)
