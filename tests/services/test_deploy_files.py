import re
import subprocess
import sys
import tomllib
from importlib.resources import files
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml
from dask_kubernetes.operator.controller import controller

from gdm.flows.clusters import kubernetes_specs
from gdm.flows.clusters.settings import Cluster
from gdm.flows.sweep import load_sweep

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
MANIFESTS = {
    document["kind"]: document
    for path in sorted(DEPLOY.glob("kubernetes/*.yaml"))
    for document in yaml.safe_load_all(path.read_text())
}


def check_manifest(document):
    kubernetes_validate.validate(document, kubernetes_validate.latest_version(), strict=True)


@pytest.mark.parametrize("kind", MANIFESTS)
def test_manifests_fit_the_kubernetes_schema(kind):
    check_manifest(MANIFESTS[kind])


def test_the_schema_would_notice_a_typo():
    with pytest.raises(kubernetes_validate.ValidationError):
        check_manifest({"apiVersion": "v1", "kind": "ConfigMap", "date": {}})


def test_the_cluster_of_a_run_fits_the_operators_schema_and_so_do_its_pods():
    settings = Cluster(kind="kubernetes", image="gdm", secret="storage", workers=5)
    cluster = kubernetes_specs.dask_cluster("gdm-1", settings)
    chart = files("dask_kubernetes") / "operator/deployment/helm/dask-kubernetes-operator"
    definition = yaml.load((chart / "crds/daskcluster.yaml").read_text(), yaml.CSafeLoader)
    [version] = definition["spec"]["versions"]
    jsonschema.Draft4Validator(version["schema"]["openAPIV3Schema"]).validate(cluster)
    scheduler, worker = cluster["spec"]["scheduler"], cluster["spec"]["worker"]
    service = controller.build_scheduler_service_spec("gdm-1", scheduler["service"], {}, {})
    for document in (
        service,
        controller.build_scheduler_deployment_spec("gdm-1", scheduler["spec"], {}, {}),
        controller.build_worker_deployment_spec("g", "lab", "gdm-1", "0", worker["spec"], {}, {}),
        kubernetes_specs.secret("gdm-1", "{}"),
    ):
        check_manifest(document)
    [port] = service["spec"]["ports"]
    address = f"tls://{service['metadata']['name']}:{port['port']}"
    assert address in worker["spec"]["containers"][0]["command"]


def test_the_compose_file_fits_its_schema_and_publishes_only_on_loopback():
    path = DEPLOY / "compose/compose.yaml"
    check = ["check_jsonschema", "--builtin-schema", "vendor.compose-spec", path]
    subprocess.run([sys.executable, "-m", *check], check=True)
    services = yaml.safe_load(path.read_text())["services"].values()
    ports = [port for service in services for port in service.get("ports", [])]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)


def test_the_containerfile_copies_every_package():
    lines = re.findall(r"^COPY (.+) \S+$", (DEPLOY / "Containerfile").read_text(), re.MULTILINE)
    copied = set(" ".join(lines).split())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert copied >= set(project["tool"]["setuptools"]["package-dir"].values())
    assert all((ROOT / name).exists() for name in copied)
    allowed = (DEPLOY / "Containerfile.dockerignore").read_text().splitlines()
    assert {f"!{name}" for name in copied} <= set(allowed)


def test_the_studies_are_valid():
    sources = {
        "slurm": DEPLOY / "slurm/study.toml",
        "scheduler": DEPLOY / "compose/study.toml",
        "kubernetes": tomllib.loads(MANIFESTS["ConfigMap"]["data"]["study.toml"]),
    }
    for kind, source in sources.items():
        assert load_sweep(source).study.cluster.kind == kind
