"""The local web server. It listens on loopback only, requires a token, and checks each request's Host and Origin."""

import logging
import re
import secrets
import socket
import threading
import webbrowser

from flask import Flask, Response, abort, request
from jinja2 import ChoiceLoader, PackageLoader, StrictUndefined
from werkzeug.serving import make_server

import evodedup
from evodedup.io.terminal import printable
from evodedup.ui.job import MOST_TABLES, Job
from evodedup.ui.views import page

LOOPBACK = "127.0.0.1"
MOST_UPLOADED = 200_000_000  # bytes; larger files must be named on the command line, which does not copy them
HIDDEN = r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(data: list[str], model: str | None, port: int, browser: bool) -> None:
    """Serves the page until Ctrl-C."""
    if len(data) > MOST_TABLES:
        raise evodedup.InputError(f"The page takes one table or two, not {len(data)}. For more, use `dedupe`.")
    if "-" in data:
        raise evodedup.InputError("The page cannot read standard input. Name a file.")
    if model:
        evodedup.load(model)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise evodedup.InputError(f"Port {port} cannot be used: {error.strerror}. Leave out --port.") from None
    port, token, launch_token = listener.getsockname()[1], secrets.token_urlsafe(), secrets.token_urlsafe()
    app = application(Job.of_paths(data, model) if data else None, model)
    guard(app, port, token, [launch_token])
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its request log would show the token and searches
    server = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
    address = f"http://{LOOPBACK}:{port}/?token="
    print(address + token, flush=True)
    logging.getLogger("evodedup").info("Open this address in a browser. Press Ctrl-C to stop; all decisions are saved.")
    if browser:  # use a single-use token, since other users can read the browser's command line
        threading.Thread(target=webbrowser.open, args=[address + launch_token], daemon=True).start()
    server.serve_forever()


def application(job: Job | None, model: str | None) -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=MOST_UPLOADED, MAX_FORM_PARTS=None, JOB=job, MODEL=model, NOTICE="")
    app.jinja_env.loader = ChoiceLoader([PackageLoader("evodedup.ui"), PackageLoader("evodedup.results.report")])
    app.jinja_env.undefined, app.jinja_env.trim_blocks, app.jinja_env.lstrip_blocks = StrictUndefined, True, True
    app.add_template_filter(legible)
    app.register_blueprint(page)
    return app


def legible(text: str) -> str:
    """Escapes control characters and text-direction overrides. Unusual spaces, such as U+3000, are left as they are."""
    return re.sub(HIDDEN, lambda found: printable(found[0]), text)


def guard(app: Flask, port: int, token: str, single_use: list[str]) -> None:
    """Refuses requests that lack the token, or that come from another host or page."""
    cookie = f"evodedup-{port}"  # named by port, since browsers share cookies across a host's ports

    def is_among(given: str, tokens: list[str]) -> bool:
        return any(secrets.compare_digest(given.encode(), one.encode()) for one in tokens)

    @app.before_request
    def check() -> None:
        own = f"http://{request.host}"
        if request.headers.get("Host") not in (f"{LOOPBACK}:{port}", f"localhost:{port}"):
            abort(Response("This page answers only at its own address.", 403, mimetype="text/plain"))
        if request.headers.get("Origin", own) != own:
            abort(Response("This page takes no requests from other pages.", 403, mimetype="text/plain"))
        if is_among(request.args.get("token", ""), single_use):
            single_use.clear()
        elif not is_among(request.args.get("token") or request.cookies.get(cookie, ""), [token]):
            abort(Response("Open the address that `evodedup ui` printed, with its token.", 403, mimetype="text/plain"))

    @app.after_request
    def finish(response: Response) -> Response:
        if request.args.get("token") and response.status_code != 403:
            response.set_cookie(cookie, token, httponly=True, samesite="Strict")
        response.headers.update(HEADERS)
        return response
