"""Runs whose inputs and outputs are on an S3 server, which the tests start on the loopback address."""

import os
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest

from evodedup import InputError

s3fs = pytest.importorskip("s3fs")


@pytest.fixture(scope="module")
def s3(client):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    # Nothing of the machine's own configuration may lead the clients anywhere else.
    settings = {
        **dict.fromkeys(
            ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "FSSPEC_S3_ENDPOINT_URL"),
            f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        ),
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "testing"),
        **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    client.run(lambda: os.environ.update(settings))
    with patch.dict(os.environ, settings):
        store = s3fs.S3FileSystem(use_listings_cache=False)
        store.mkdir("bucket")
        yield store
    server.stop()


def test_from_a_store_to_a_store(s3, cli, files, client, new):
    s3.pipe("bucket/in/customers/2024/a.csv", new[:500].to_csv(index=False).encode())
    s3.pipe("bucket/in/customers/b.parquet", new[500:].to_parquet(index=False))
    s3.pipe("bucket/in/customers/_SUCCESS", b"")
    for folder in ("in/customers/", "in/customers/2024/", "new/pairs/"):  # as the web console makes them
        s3.call_s3("put_object", Bucket="bucket", Key=folder)
    Path("said.csv").write_text(f"left_id,right_id,label\n{new['id'][0]},{new['id'][600]},1\n")
    s3.put("said.csv", "bucket/in/said.csv")
    done = cli(
        "apply model.json s3://bucket/in/customers/ --constraints s3://bucket/in/said.csv -o s3://bucket/new/clusters "
        f"--pairs s3://bucket/new/pairs --partition-size 300 --scheduler {client.scheduler.address}"
    )
    local = cli("apply model.json new.csv --constraints said.csv -o clusters.parquet --pairs pairs.parquet")
    assert (done.code, done.err) == (0, local.err)
    assert s3.ls("bucket/new") == ["bucket/new/clusters", "bucket/new/pairs"]
    assert len(s3.ls("bucket/new/clusters")) == 3
    s3.get("bucket/new", "new", recursive=True)
    for name in ("clusters", "pairs"):
        found, expected = pd.read_parquet(f"new/{name}"), pd.read_parquet(f"{name}.parquet")
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("data", "output", "message"),
    [
        ("s3://bucket/absent", "s3://bucket/out", "does not exist"),
        ("s3://bucket/kept/a.csv", "s3://bucket/kept", "replaces nothing"),
        ("s3://bucket/kept/a.csv", "s3://absent/out", "The folder of the output"),
        ("s3://bucket/kept/a.csv", "s3://bucket/kep*", "cannot be used"),
        ("s3://bucket/kept/a.csv", "s3://bucket", "cannot be used"),
        (Path("s3://bucket/kept/a.csv"), "s3://bucket/out", "as text"),
        ("s3://bucket/kept/a.csv", "s3://bucket/kep", "has no column"),
    ],
)
def test_a_refused_run_leaves_the_store_as_it_was(s3, client, model, data, output, message):
    s3.pipe("bucket/kept/a.csv", b"id,colour\n1,red\n")
    before = s3.find("bucket")
    with pytest.raises(InputError, match=message):
        model.apply_on(client, data, output=output)
    assert (s3.find("bucket"), s3.exists("absent")) == (before, False)
