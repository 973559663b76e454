"""The Flask views: the pages, and the handlers of their forms."""

import secrets
import threading
from collections.abc import Callable
from functools import partial, wraps
from io import BytesIO
from logging import WARNING
from typing import Any
from urllib.parse import unquote

from flask import Blueprint, Response, abort, current_app, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue as Reply
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

import evodedup
from evodedup.ui import downloads
from evodedup.ui.job import MOST_TABLES, READING, Job
from evodedup.ui.tasks import Busy

page = Blueprint("page", __name__)
one_at_a_time = threading.Lock()

LISTED = 10  # clusters on a page
ROWS, MOST_ROWS = 8, 500  # rows shown per cluster: by default, and when the user asks for more
ANSWERS = {"yes": True, "no": False, "unsure": None}
LEFT_OUT = "left out"
RULES = {"must_agree": "must agree", "same_if": "same if equal"}


def show(template: str, **values: Any) -> str:
    """Renders a page with the pending flash message, then clears the message, except for progress pages and polls."""
    config, notice = current_app.config, current_app.config["NOTICE"]
    if template != "progress" and request.headers.get("Sec-Fetch-Dest") != "empty":
        config["NOTICE"] = ""
    return render_template(f"{template}.html", **{"job": config["JOB"], "notice": notice, "error": ""} | values)


def step(method: str, rule: str) -> Callable[[Callable[..., Reply]], object]:
    """Registers a route whose view gets the open `Job`. A POST view returns a flash message, and the page reloads."""
    return lambda view: page.route(rule, methods=[method])(wraps(view)(partial(_with_job, view)))


def _with_job(view: Callable[..., Reply], **arguments: str) -> Reply:
    with one_at_a_time:
        if (job := current_app.config["JOB"]) is None:
            return show("open")
        if request.method != "POST":
            return view(job, **arguments)
        notice = "That page was out of date, so nothing was changed. This is the current state."
        if request.form.get("version") == job.version:
            try:
                notice, job.version = str(view(job, **arguments)), secrets.token_hex()
            except evodedup.InputError as refusal:
                notice = refusal.with_flags
        current_app.config["NOTICE"] = notice
        return redirect(request.full_path.rstrip("?"), 303)


@page.errorhandler(Busy)
def progress(busy: Busy) -> Reply:
    return show("progress", task=busy.args[0]), 202


@page.errorhandler(evodedup.EvodedupError)
@page.errorhandler(OSError)
@page.errorhandler(MemoryError)
def problem(error: Exception) -> Reply:
    message = error.with_flags if isinstance(error, evodedup.EvodedupError) else str(error)
    return show("problem", error=message or "The memory ran out."), 422


@page.errorhandler(RequestEntityTooLarge)
def too_large(_: HTTPException) -> Reply:
    return show("open", is_too_large=True), 413


@page.get("/style.css")
def style() -> Reply:
    return Response(render_template("ui.css"), mimetype="text/css")


@page.get("/open")
def choose_files() -> Reply:
    return show("open")


@page.post("/open")
def open_files() -> Reply:
    files = [file for file in request.files.getlist("tables") if file.filename]
    if not 1 <= len(files) <= MOST_TABLES:
        return show("open", error=f"Choose one table or two, not {len(files)}."), 422
    uploads = [(str(file.filename), file.read()) for file in files]
    with one_at_a_time:
        current_app.config["JOB"] = Job.of_uploads(uploads, current_app.config["MODEL"])
    return redirect(url_for(".columns"), 303)


@step("GET", "/")
def columns(job: Job) -> Reply:
    """The settings form. A job that failed is fixed here, so the form is also shown after an error."""
    tables, inspector, error = [], None, ""
    try:
        tables = job.tables()
        inspector = job.inspector()
    except evodedup.EvodedupError as refusal:
        error = refusal.with_flags
    warnings = [note.getMessage() for task in job.tasks.values() for note in task.notes if note.levelno >= WARNING]
    warnings += inspector.conflicts if inspector else []
    known = {"tables": tables, "inspector": inspector, "error": error, "warnings": dict.fromkeys(warnings)}
    return show("columns", meanings=evodedup.Inspector.meanings, left_out=LEFT_OUT, rules=RULES, **known)


@step("POST", "/")
def configure(job: Job) -> str:
    def stated(name: str) -> dict[str, str]:
        headers = enumerate(request.form.getlist("header"))
        return {header: value for n, header in headers if (value := request.form.get(f"{name}-{n}"))}

    options: dict[str, Any] = {name: request.form.get(name) for name in ("id", *READING)}
    if any((options[name] or None) != job.options.get(name) for name in READING):
        job.configure(options)
        return "The file is being read again. Its headers may change, so the settings of all columns were reset."
    if "header" in request.form and not job.model:
        meanings, rules = stated("meaning"), stated("rule")
        options |= {name: [header for header, rule in rules.items() if rule == words] for name, words in RULES.items()}
        options["ignore"] = [header for header, meaning in meanings.items() if meaning == LEFT_OUT]
        options["meaning"] = {header: meaning for header, meaning in meanings.items() if meaning != LEFT_OUT}
        options["on"] = stated("on")
        if file := request.files.get("synonyms"):
            options["synonyms"] = job.save_synonyms(str(file.filename), file.read())
        elif "keep-synonyms" not in request.form:
            options["synonyms"] = None
    job.configure(job.options | options)
    return "Your settings are saved."


@step("GET", "/questions")
def questions(job: Job) -> Reply:
    return abort(404) if job.model else show("questions", questions=job.questions())


@step("POST", "/questions")
def answer(job: Job) -> str:
    if (given := request.form["answer"]) == "undo":
        job.questions().undo()
    else:
        job.questions().answer(ANSWERS[given] if given in ANSWERS else abort(400))
    job.tasks.pop("inspector", None)
    return ""


@step("GET", "/<any(clusters, near):kind>")
def listing(job: Job, kind: str) -> Reply:
    inspector, search = job.inspector(), request.args.get("search", "")
    find = inspector.clusters if kind == "clusters" else inspector.near_misses
    start, rows = max(request.args.get("start", 0, int), 0), MOST_ROWS if request.args.get("rows") else ROWS
    total, found = find(search, start, LISTED, rows)
    if total and not found:  # the last decision has emptied the last page
        start = (total - 1) // LISTED * LISTED
        found = find(search, start, LISTED, rows)[1]
    paging = {"total": total, "start": start, "listed": LISTED, "search": search}
    return show(kind, inspector=inspector, found=found, picked=request.args.get("picked", type=int), **paging)


@step("POST", "/<any(clusters, near):kind>")
def decide(job: Job, kind: str) -> str:
    inspector = job.inspector()
    match request.form["decision"].split(" ", 2):
        case ["undo"]:
            inspector.undo()
            return "The last decision is undone."
        case ["keep", row, column] if row.isdecimal():
            inspector.keep(int(row), unquote(column))
            return ""
        case ["merge", row, other] if row.isdecimal() and other.isdecimal():
            inspector.merge(int(row), int(other))
            return "The cluster is confirmed, and moves to the end." if row == other else "The clusters are merged."
        case ["separate", row, other] if row.isdecimal() and other.isdecimal():
            inspector.separate(int(row), int(other))
            return "The row is taken out." if row == other else "The two stay apart."
    return abort(400)


@step("GET", "/formula")
def formula(job: Job) -> Reply:
    return show("formula", inspector=job.inspector())


@step("GET", "/download")
def offer(job: Job) -> Reply:
    inspector, names = job.inspector(), downloads.file_names(job)
    if column := request.args.get("column", "") if "unified" in names else "":
        downloads.content(job, "unified", column)  # starts the work, so that the page shows its progress
    return show("download", inspector=inspector, names=names, column=column, commands=downloads.commands(job, column))


@step("GET", "/download/<kind>")
def download(job: Job, kind: str) -> Reply:
    name = downloads.file_names(job).get(kind) or abort(404)
    content = downloads.content(job, kind, request.args["column"] if kind == "unified" else "")
    return send_file(BytesIO(content), as_attachment=True, download_name=name)
