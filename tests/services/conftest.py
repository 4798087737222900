import os
import uuid
from contextlib import ExitStack, closing

import pytest
from processes import Family, require
from relay import Relay
from seaweed import KEY, SECRET, Seaweed


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    """Keep the developer's servers, accounts and cloud metadata out of every test."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "PREFECT_", "DASK_", "GOOGLE_", "AZURE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))


@pytest.fixture
def launch():
    """Start a command. Whatever is left of it is killed after the test."""
    with ExitStack() as stack:
        yield lambda *command, **options: stack.enter_context(Family(command, **options))


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    require("weed")
    server = Seaweed(tmp_path_factory.mktemp("seaweed"))
    with server.family:
        server.wait_until_writable()
        yield server


@pytest.fixture
def bucket(seaweed, monkeypatch, own_settings):
    """An empty prefix on S3, with the endpoint and keys in the environment."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweed.endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    return f"s3://bucket/{uuid.uuid4().hex}"


@pytest.fixture
def relay(seaweed, bucket, monkeypatch):
    """S3, reached through a connection that the test can cut."""
    with closing(Relay(seaweed.port)) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.port}")
        yield relay
