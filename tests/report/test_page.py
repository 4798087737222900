import os
import shutil
import subprocess

import numpy as np
import pytest
from cohorts import cohort_dataset, synthetic_dataset, table
from pages import AWKWARD, Page, report, variant

import gdm
from gdm.report import page as page_module
from gdm.report.findings import findings
from gdm.report.gallery import gallery_data
from gdm.signals.cohort import write_cohort
from gdm.storage.results import Variant
from gdm.storage.runs import Failure

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

ONE_GROUND = {"grounds": {"spatial": {"subject": 2}}, "metrics": ["wasserstein"]}


@pytest.fixture(scope="module")
def awkward_html():
    dataset = cohort_dataset(table(AWKWARD, ["<u>", "$t$"], ["<i>", "$c$", "_rest"]))
    scores = {name: {"<em>$k$": index % 3 + index / 50} for index, name in enumerate(AWKWARD)}
    failure = Failure(what="<s>/1", reason="<marquee> is truncated")
    study = {"seed": 3, "recordings": {"files": "<q>/{subject}.edf"}}
    return report(variant(dataset, scores=scores), failures=[failure], study=study, notes=["<tt>"])


def test_the_page_opens_with_findings_and_holds_every_figure(awkward_html):
    page = Page(awkward_html)
    opening = page.text[: page.text.index("What each distance")]
    for sentence in (
        "The run is partial",
        "Subjects differ.",
        "Sessions were not shown to differ.",
    ):
        assert sentence in opening
    assert "mostly noise: chordal/" in opening
    assert len(page.figures) == 7
    assert "BAD_blink: 40" in page.text


def test_users_text_stays_text(awkward_html):
    page = Page(awkward_html)
    assert not {"i", "u", "em", "s", "q", "tt", "marquee"} & {tag for tag, _ in page.tags}
    for text in (*AWKWARD, "<marquee> is truncated", "<q>/{subject}.edf", "<em>$k$", "<tt>"):
        assert text in page.text
    assert set(AWKWARD) <= set(page.figures["Hierarchical clustering"])
    assert {*AWKWARD, "<em>$k$"} <= set(page.figures["Scores by cluster"])
    assert "session $t$" in page.figures["Laplacian eigenmaps"]
    assert {"<i>", "$c$", "_rest"} <= set(page.figures["Classes that go together"])


def test_the_page_refers_to_nothing_outside_itself(awkward_html):
    tags = Page(awkward_html).tags
    ids = {f"#{attributes['id']}" for _, attributes in tags if "id" in attributes}
    links = [value for _, one in tags for key, value in one.items() if key in ("src", "href")]
    assert links
    assert all(link in ids or link.startswith("data:") for link in links)


def test_a_browser_draws_the_atoms_without_errors(awkward_html, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    click = "<script>document.querySelector(`[data-step='-1']`).click()</script></body>"
    (tmp_path / "report.html").write_text(awkward_html.replace("</body>", click), encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync enable-logging=stderr dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/p"]
    url = (tmp_path / "report.html").as_uri()
    result = subprocess.run([*command, url], capture_output=True, encoding="utf-8", check=True)
    assert "CONSOLE" not in result.stderr
    page = Page(result.stdout)
    tags = [tag for tag, _ in page.tags]
    assert (tags.count("option"), tags.count("image"), tags.count("polyline")) == (20, 15, 15 * 8)
    assert "Subject </script><i>, session <u>" in page.text
    assert "i" not in tags
    assert "NaN" not in str([one for tag, one in page.tags if tag not in ("img", "image")])
    last = cohort_dataset(table(10, 2, 3)).usage.values[-1]
    assert "_rest 20 trials kept, 2 dropped" in page.text
    assert f"Atom {last.argmax()} {last.max():.0%} of use" in page.text


def test_no_structure_seldom_gives_a_finding():
    grounds = {"chordal": {}, "spatial": {}}
    datasets = [cohort_dataset(table(6, 2, 2), grounds, seed=seed) for seed in range(8)]
    kinds = [one.kind for dataset in datasets for one in findings(variant(dataset).analysis)]
    assert kinds.count("none") + kinds.count("found") == 40
    assert kinds.count("found") <= 5


@pytest.mark.parametrize(
    ("shape", "sentence"),
    [
        ((1, 1, 1), "there is only one dictionary"),
        ((1, 1, 2), "there is only one subject"),
        ((2, 2, 2), "too small to test whether classes differ"),
        ((3, 1, 3), "that may be the recording and not the person"),
        ((4, 2, 1), "They are too few to test."),
    ],
)
def test_a_tiny_study_says_what_does_not_apply_and_shows_the_rest(shape, sentence):
    text = Page(report(variant(cohort_dataset(table(*shape), **ONE_GROUND)))).text
    assert sentence in text
    assert "Trials kept" in text


def test_a_study_without_distances_or_analysis_still_shows_its_atoms():
    dataset = cohort_dataset(table(2, 1, 2))[["atoms", "usage"]]
    assert "compares no grounds" in Page(report(variant(dataset))).text
    html = report(Variant("default", {}, dataset, None))
    assert "The analysis is turned off" in html
    assert '"waveform"' in html
    assert html == report(Variant("default", {}, dataset, None))


def test_a_sweep_compares_held_out_errors_only_on_the_same_trials(monkeypatch):
    monkeypatch.setattr(page_module, "MOST_ILLUSTRATED", 1)
    one = variant(cohort_dataset(table(3, 2, 2), **ONE_GROUND))
    variants = [
        Variant(
            "name",
            {"preprocess.whiten": whiten, "learn.sparsity": sparsity},
            one.dataset.assign(held_out=one.dataset.held_out * 0 + error),
            one.analysis,
        )
        for whiten, sparsity, error in [(False, 1, 0.5), (False, 4, 0.25), (True, 1, 0.9)]
    ]
    page = Page(report(*variants))
    assert "lowest with whiten = false, sparsity = 4. It leaves 25.0%" in page.text
    assert "the worst on the same trials 50.0%" in page.text
    assert "whiten = true, sparsity = 1" in page.figures["The variants compared"]
    assert page.text.count("Figures and atoms are shown only") == 2


def test_the_gallery_keeps_whole_recordings_within_its_budget():
    data = gallery_data(cohort_dataset(table(40, 2, 3), **ONE_GROUND), 200_000)
    assert 100_000 < len(str(data["recordings"])) < 220_000
    assert {len(recording["dictionaries"]) for recording in data["recordings"]} == {3}


def test_a_synthetic_report_spans_variants_and_noise_levels():
    dataset = synthetic_dataset(algorithm=["mdla"], snr_db=[10, 20, np.inf])
    page = Page(report(*(variant(dataset, {"synthetic.n_atoms": n}) for n in (20, 50))))
    assert "79.0% to 99.0% of the atoms are recovered at 0.99 with n_atoms = 50, mdla." in page.text
    assert "∞" in page.figures["Sensitivity to noise"]
    assert "Recovery after each pass with n_atoms = 20" in page.figures


def test_the_demos_planted_groups_are_found_and_reported(tmp_path):
    gdm.run(write_cohort(tmp_path), workers=0, quiet=True)
    subjects = gdm.open_analysis(tmp_path / "results")["subjects"]
    assert subjects["clusters"]["all grounds"]["labels"] == [0, 1, 2] * 3
    (path,) = (tmp_path / "results").rglob("*.html")
    page = Page(path.read_text(encoding="utf-8"))
    assert "The subjects fall into 3 clusters." in page.text
    assert "clusters go with “accuracy”" in page.text
    assert "C3" in page.figures["One trial as the learner sees it"]
    held_out = gdm.open_results(tmp_path / "results").held_out.values.mean()
    plotted = gdm.report.plot_variants(tmp_path / "results").axes[0].lines[0].get_xdata()
    assert plotted == pytest.approx([100 * held_out])
