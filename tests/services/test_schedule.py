import os
import re
import shutil
import sys
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import httpx
import pytest
from processes import eventually, free_ports
from small_study import GDM, succeeded, write_study

import gdm
from gdm.signals.cohort import write_cohort

pytestmark = pytest.mark.xdist_group("services")
EVERY_FIVE_SECONDS = "* * * * * */5"


def search(api, what, **filters):
    return api.post(f"/{what}/filter", json=filters).raise_for_status().json()


def test_a_schedule_fires_and_adds_only_new_recordings(launch, tmp_path, prefect):
    study = write_cohort(tmp_path, n_subjects=3, n_sessions=1, n_trials=4)
    head = study.read_text().split("[compare]")[0].split("[analysis]")[0]
    study.write_text(f"{head}[compare]\ngrounds = ['chordal']\n[analysis]\nenabled = false\n")
    late = max(tmp_path.glob("recordings/**/*.edf"))
    shutil.move(late, tmp_path / "late")
    options = ["--cron", EVERY_FIVE_SECONDS, "--workers", "1", "--timezone", "europe/paris"]
    served = launch(
        *GDM, "schedule", study, *options, env=os.environ | {"PREFECT_RUNNER_POLL_FREQUENCY": "2"}
    )

    def next_line_with(word):
        while word not in (line := served.process.stdout.readline()):
            assert line, served.finish()
        return line

    assert "Europe/Paris" in next_line_with("Serving")
    assert "Learned 4 dictionaries (0 already" in next_line_with("Learned")
    shutil.move(tmp_path / "late", late)
    assert "Learned 2 dictionaries (4 already" in next_line_with("Learned")
    served.press_ctrl_c()
    assert served.finish().stderr == ""
    assert gdm.open_results(tmp_path / "results").sizes["dictionary"] == 6

    [deployment] = search(prefect, "deployments", deployments={"name": {"like_": "study-"}})
    assert deployment["paused"] or not any(each["active"] for each in deployment["schedules"])
    runs = search(prefect, "flow_runs", deployments={"id": {"any_": [deployment["id"]]}})
    spans = sorted(
        (run["start_time"], run["end_time"]) for run in runs if run["run_count"] and run["end_time"]
    )
    times = [[datetime.fromisoformat(time) for time in span] for span in spans]
    assert times and all(first[1] <= second[0] for first, second in pairwise(times))
    assert "CANCELLED" in {run["state_type"] for run in runs}  # Times that came during a run.
    ours = {"parent_flow_run_id": {"any_": [run["id"] for run in runs]}}
    inner = {"id": {"any_": [run["id"] for run in search(prefect, "flow_runs", flow_runs=ours)]}}
    stages = {task["name"].split()[0] for task in search(prefect, "task_runs", flow_runs=inner)}
    assert stages >= {"learn", "compare", "publish"}
    summaries = [artifact["data"] for artifact in search(prefect, "artifacts", flow_runs=inner)]
    assert any("Learned 2 dictionaries" in str(summary) for summary in summaries)


def test_without_a_server_it_starts_one_with_a_ui_and_a_password(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    served = launch(*GDM, "schedule", write_study(tmp_path), "--cron", "0 2 1 * *")
    assert "Serving" in served.process.stdout.readline(), served.finish()
    found = re.search(r"at (\S+), and its password in (.+)", served.process.stdout.readline())
    address, password = found[1], Path(found[2])
    assert password.stat().st_mode & 0o077 == 0
    with httpx.Client(base_url=address, trust_env=False, follow_redirects=True, timeout=60) as web:
        assert "<html" in web.get("/", headers={"accept": "text/html"}).text
        assert web.post("/api/deployments/filter").status_code == 401
        web.auth = tuple(password.read_text().split(":"))
        eventually(lambda: search(web, "api/flow_runs"), pause=0.5)  # Its scheduler is at work.
    assert served.listening_on() == {"127.0.0.1"}
    served.process.kill()
    served.finish()


def test_the_work_pool_deployment_is_accepted(launch, tmp_path, prefect, monkeypatch):
    monkeypatch.setenv("GDM_STUDY", str(write_study(tmp_path)))
    file = Path(__file__).parents[2] / "deploy/prefect.yaml"
    command = [sys.executable, "-m", "prefect", "--no-prompt"]
    prefect.post("/work_pools/", json={"name": "gdm", "type": "process"}).raise_for_status()
    succeeded(launch(*command, "deploy", "--prefect-file", file, "--all", cwd=tmp_path))
    deployment = prefect.get("/deployments/name/gdm-schedule/nightly").json()
    assert deployment["global_concurrency_limit"]["limit"] == 1
    assert deployment["parameters"] == {"study": os.environ["GDM_STUDY"]}
    assert set(deployment["parameter_openapi_schema"]["properties"]) >= {"study", "cluster"}


@pytest.mark.parametrize(
    ("cron", "timezone", "message"),
    [("nightly", None, "not a cron expression"), ("0 2 * * *", "Paris", "Europe/Paris")],
)
def test_a_mistake_in_the_schedule_is_reported_at_once(cron, timezone, message, launch, tmp_path):
    zone = ["--timezone", timezone] if timezone else []
    done = launch(*GDM, "schedule", write_study(tmp_path), "--cron", cron, *zone).finish()
    assert done.returncode == 2 and message in done.stderr


def test_a_configured_server_that_is_down_is_named(launch, tmp_path, monkeypatch):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    (tmp_path / "prefect").mkdir()
    profile = f"active = 'lab'\n[profiles.lab]\nPREFECT_API_URL = 'http://me:hunter2@{address}/api'"
    (tmp_path / "prefect/profiles.toml").write_text(profile)
    done = launch(*GDM, "schedule", write_study(tmp_path), "--cron", "0 2 * * *").finish()
    assert done.returncode == 1 and address in done.stderr and "hunter2" not in done.stderr
