"""How long the page takes to answer each kind of click on 100,000 generated customers. Writes clicks.csv.

A click is timed from the request to the whole HTML of the page that follows. The browser's drawing is left out.
"""

import html
import re
import time
from contextlib import chdir
from tempfile import TemporaryDirectory

import common
import pandas as pd

from evodedup.customers import customers
from evodedup.ui.job import Job
from evodedup.ui.server import application

ROWS, ROUNDS = 100_000, 10
VISITS = {
    "columns": "/",
    "clusters": "/clusters",
    "a later page": "/clusters?start=5000",
    "search": "/clusters?search=smith+boston",
    "near misses": "/near",
    "formula": "/formula",
    "downloads": "/download",
}
DECISIONS = {  # each with its page, and the start of its button's value
    "keep a value": ("/clusters", "keep"),
    "take a row out": ("/clusters", "separate"),
    "confirm a cluster": ("/clusters", "merge"),
    "merge a near miss": ("/near", "merge"),
    "keep apart": ("/near", "separate"),
    "undo": ("/clusters", "undo"),
}


def clicks() -> pd.DataFrame:
    customers(ROWS).drop(columns="person").to_csv("customers.csv", index=False)
    client, times = application(Job.of_paths(["customers.csv"], None), None).test_client(), []

    def ready(path: str) -> str:
        while (reply := client.get(path)).status_code == 202:
            time.sleep(0.5)
        return reply.text

    def click(name: str, path: str, button: str | None = None) -> None:
        form = None
        if button:
            page = ready(path)
            field, value = re.search(rf'<button[^>]* name="(\w+)" value="({button}[^"]*)"', page).groups()
            form = {field: html.unescape(value), "version": re.search(r'"version" value="(\w+)"', page)[1]}
        start, processor = time.perf_counter(), time.process_time()
        reply = client.open(path, method="POST" if form else "GET", data=form, follow_redirects=True)
        times.append((name, time.perf_counter() - start, time.process_time() - processor))
        assert reply.status_code == 200, name

    ready("/")
    for _ in range(ROUNDS):
        for name, place in DECISIONS.items():
            click(name, *place)
        for name, path in VISITS.items():
            click(name, path)
    for _ in range(ROUNDS):
        click("answer", "/questions", "no")
        click("undo an answer", "/questions", "undo")
    by_click = pd.DataFrame(times, columns=["click", "s", "processor s"]).groupby("click", sort=False)
    figures = by_click.agg(["median", "max"]).round(3)
    return figures.set_axis([f"{statistic} {unit}" for unit, statistic in figures.columns], axis=1)


def main() -> None:
    args = common.parser(__doc__).parse_args()
    with TemporaryDirectory() as folder, chdir(folder):
        figures = clicks()
    common.publish(figures, args.results / "clicks.csv")


if __name__ == "__main__":
    main()
