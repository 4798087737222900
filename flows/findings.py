"""The last two stages: a dataset's analysis, and the run's report."""

import json

from gdm.analysis.settings import REVISION, Analysis
from gdm.flows.fits import reason_for
from gdm.flows.plan import Scores
from gdm.storage.keys import key_of
from gdm.storage.objects import Objects
from gdm.storage.runs import Failure, Run


def analysis_name(dataset: str, settings: Analysis, scores: Scores | None, seed: int) -> str:
    deciding = settings.model_dump(mode="json", exclude={"report", "scores"})
    return f"analysis/{key_of(REVISION, dataset, deciding, scores, seed)}.json"


def write_analysis(
    objects: Objects, dataset: str, settings: Analysis, scores: Scores | None, seed: int, *_: None
) -> Failure | None:
    """Analyse a dataset. If that fails, the atoms and distances are still the run's result."""
    from gdm.analysis.study import analyse
    from gdm.storage.reading import open_dataset

    try:
        analysis = analyse(open_dataset(objects, dataset), settings, scores, seed)
        content = json.dumps(analysis, allow_nan=False).encode()
    except Exception as error:
        return Failure(what=f"analysis of {dataset}", reason=reason_for(error))
    objects.create(analysis_name(dataset, settings, scores, seed), content)
    return None


def render_report(objects: Objects, run: Run) -> str:
    from gdm.report.page import render
    from gdm.storage.results import open_variants

    return render(open_variants(objects, run), run)


def write_report(objects: Objects, run: Run) -> Failure | None:
    assert run.report
    try:
        page = render_report(objects, run)
    except Exception as error:
        return Failure(what="report", reason=reason_for(error))
    objects.create(run.report, page.encode())
    return None
