import logging
import os
import random
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import evodedup
from evodedup.cli import main
from evodedup.customers import customers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

BRANDS = ["Altona", "Borealis", "Corvid", "Dunmore", "Elkhorn", "Fenwick", "Galway", "Halcyon"]
THINGS = ["kettle", "toaster", "desk lamp", "headphones", "keyboard", "blender", "monitor", "camera bag"]
TRAITS = ["black", "white", "steel", "compact", "wireless", "classic", "portable", "deluxe"]


@pytest.fixture(scope="session")
def people():
    return customers(1500)


@pytest.fixture(scope="session")
def sample(people):
    """Half of the people, with all their records and the column `person`."""
    return people[people["person"].isin(people["person"].unique()[::2])].reset_index(drop=True)


@pytest.fixture(scope="session")
def unseen(people, sample):
    return people.loc[~people["id"].isin(sample["id"])].reset_index(drop=True)


@pytest.fixture(scope="session")
def new(unseen):
    return unseen.drop(columns="person")


@pytest.fixture(scope="session")
def model(sample):
    return evodedup.train(sample, entity="person")


@pytest.fixture(scope="session")
def clusters(model, new):
    return model.apply(new)


@pytest.fixture(scope="session")
def brief():
    """A short search, for tests whose subject is not the formula."""
    return {"settings": {"generations": 3}}


@pytest.fixture(scope="session")
def places():
    """Each twice, some fifty metres apart. They have only twelve names."""
    rng, entity = np.random.default_rng(0), np.repeat(np.arange(400), 2)
    names = rng.choice([f"{a} {b}" for a in ("Upper", "Old", "West", "New") for b in ("Mill", "Ford", "Barton")], 400)
    frame = pd.DataFrame({"entity": entity, "name": names[entity]})
    for axis, middle in (("latitude", 35), ("longitude", 139)):
        frame[axis] = (rng.normal(middle, 0.3, 400)[entity] + rng.normal(0, 0.0003, 800)).round(4)
    return frame


def make_catalogues(seed, count=150):
    """Two lists of products whose ids overlap. A fifth of each has no partner in the other."""
    rng, shop, market = random.Random(seed), [], []
    for product in range(count):
        brand, thing, traits = rng.choice(BRANDS), rng.choice(THINGS), rng.sample(TRAITS, 3)
        letters, digits, price = "".join(rng.sample("ABCDEFGHKMX", 2)), rng.randrange(100, 9999), rng.uniform(9, 400)
        if product % 6 != 0:
            title = f"{brand} {letters}-{digits} {traits[0]} {traits[1]} {thing}"
            shop.append((title, brand, f"{price:.2f}", f"p{product}"))
        if product % 6 != 1:
            title = f"NEW {thing} by {brand}, {traits[1]}, {traits[2]} ({letters}{digits}) free shipping"
            asked = f"{price * rng.uniform(0.9, 1.1):.2f}"
            market.append((title, brand * (rng.random() < 0.6), asked, f"p{product}"))
    rng.shuffle(market)
    frames = (pd.DataFrame(rows, columns=["title", "brand", "price", "product"]) for rows in (shop, market))
    return [frame.assign(id=[str(n + 1) for n in range(len(frame))]) for frame in frames]


@pytest.fixture(scope="session")
def catalogues():
    return make_catalogues(0)


@pytest.fixture(scope="session")
def new_catalogues():
    return make_catalogues(1)


@pytest.fixture(scope="session")
def linker(catalogues):
    return evodedup.train(*catalogues, entity="product")


@pytest.fixture(scope="session")
def together():
    """The pairs of names that share a group."""

    def pairs(names, groups):
        members = {}
        for name, group in zip(names, groups, strict=True):
            members.setdefault(group, []).append(name)
        return {pair for group in members.values() for pair in combinations(sorted(group), 2)}

    return pairs


@pytest.fixture
def files(tmp_path, monkeypatch, sample, new, model):
    """A working directory with sample.csv, new.csv and model.json."""
    monkeypatch.chdir(tmp_path)
    sample.to_csv("sample.csv", index=False)
    new.to_csv("new.csv", index=False)
    model.save("model.json")
    return tmp_path


@pytest.fixture
def postgres():
    """A connection whose work is rolled back."""
    if "EVODEDUP_TEST_POSTGRES" not in os.environ:
        pytest.skip("EVODEDUP_TEST_POSTGRES names no server")
    import psycopg

    with psycopg.connect(os.environ["EVODEDUP_TEST_POSTGRES"]) as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS fuzzystrmatch")
        yield connection
        connection.rollback()


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command line in this process."""
    log = logging.getLogger("evodedup")

    def run(line):
        handlers, level = log.handlers[:], log.level
        monkeypatch.setattr(sys, "argv", ["evodedup", *line.split()])
        capsys.readouterr()
        try:
            with pytest.raises(SystemExit) as stopped:
                main()
        finally:
            log.handlers[:] = handlers
            log.setLevel(level)
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code or 0, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def process():
    """Runs a program that finds this Python and this evodedup."""
    found = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(Path(evodedup.__file__).parents[1]),
    }

    def run(*command, stdin=None, **environment):
        env = os.environ | found | environment
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", env=env, check=False)

    return run
