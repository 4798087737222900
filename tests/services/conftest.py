import os
import sys
import uuid
from contextlib import ExitStack, closing, suppress
from subprocess import DEVNULL

import httpx
import pytest
from processes import Family, eventually, free_ports, require
from relay import Relay
from seaweed import KEY, SECRET, Seaweed
from small_study import write_study

import gdm
from gdm.flows.prefect_server import TELEMETRY_OFF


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
    for name, value in TELEMETRY_OFF.items():
        monkeypatch.setenv(name, value)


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


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The results of the small study, computed in this process with nothing in its way."""
    folder = tmp_path_factory.mktemp("undisturbed")
    gdm.run(write_study(folder), workers=0, quiet=True)
    return gdm.open_results(folder / "results").load()


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory):
    """A client of a real Prefect server, started as its documentation says."""
    [port] = free_ports(1)
    environment = {name: text for name, text in os.environ.items() if "PREFECT" not in name} | {
        **TELEMETRY_OFF,
        "PREFECT_HOME": str(tmp_path_factory.mktemp("prefect")),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    }
    options = ["--host", "127.0.0.1", "--port", port, "--analytics-off", "--no-ui"]
    command = [sys.executable, "-m", "prefect", "server", "start", *options]
    api = httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False, timeout=60)
    with Family(command, environment, stdout=DEVNULL, stderr=DEVNULL) as server, api:

        def answers():
            assert server.process.poll() is None
            with suppress(httpx.TransportError):
                return api.get("/health").is_success

        eventually(answers, pause=0.5)
        yield api


@pytest.fixture
def prefect(prefect_api, monkeypatch, own_settings):
    """Runs report to the shared server, which also spares each the start of its own."""
    monkeypatch.setenv("PREFECT_API_URL", str(prefect_api.base_url).rstrip("/"))
    return prefect_api
