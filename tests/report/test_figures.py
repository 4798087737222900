import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from cohorts import CHANNELS, cohort_dataset, synthetic_dataset, table
from matplotlib.figure import Figure
from pages import variant

from gdm import report
from gdm.report.atoms import view_atoms
from gdm.report.scalp import EXTENT, SIDE, find_scalp

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def study():
    scores = {f"S{index:02}": {"kappa": index % 3} for index in range(6)}
    return variant(cohort_dataset(table(6, 2, 3), metrics=["wasserstein"]), scores=scores)


def test_figures_save_on_their_own_and_leave_matplotlibs_settings_alone(study):
    before = dict(matplotlib.rcParams)
    awkward = study.dataset.assign_coords(channel=[f"$\\bad{name}$" for name in CHANNELS])
    for figure in (
        report.plot_atoms(study.dataset.isel(atom=[0]), "S01/day00/task02"),
        report.plot_atoms(awkward.isel(atom=[0]).drop_vars("latency")),
        report.plot_signal(np.eye(3), channels=["$\\bad$", "b", "c"]),
        report.plot_dendrograms(study.analysis, "covariance baseline"),
    ):
        assert isinstance(figure, Figure)
        figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert dict(matplotlib.rcParams) == before


def test_rendering_needs_neither_pyplot_nor_scikit_learn():
    code = "import sys, gdm.report.page; print({'matplotlib.pyplot', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_bars_and_heat_maps_show_the_stored_values(study):
    bars = report.plot_identification(study.analysis).axes[0].patches
    stored = [one["identification"]["subject"]["accuracy"] for one in study.analysis["distances"]]
    assert [bar.get_width() for bar in bars] == stored
    image = report.plot_distances(study.dataset).axes[1].images[0].get_array()
    np.testing.assert_array_equal(image, study.dataset.distance.sel(ground="spatial")[0])


def test_unknown_grounds_and_dictionaries_are_refused(study):
    with pytest.raises(ValueError, match="spatial"):
        report.plot_purity(study.analysis, "spacial")
    with pytest.raises(ValueError, match="S00/day00/task00"):
        report.plot_atoms(study.dataset, "nobody")


def test_an_atoms_views_undo_whitening_and_skip_padding(study):
    pattern = np.array([0, 1, 0.5, 0, 0, 0, 0, -0.25])
    mixing = np.random.default_rng(0).normal(size=(8, 8))
    wave = np.sin(2 * np.pi * 13 * np.arange(64) / 128) * np.hanning(64)
    one = study.dataset.isel(dictionary=0).copy(deep=True)
    one["unwhiten"] = ("channel", "whitened_channel"), mixing
    one.atoms[2] = np.linalg.solve(mixing, np.outer(pattern, wave))
    one.atoms[4] = np.nan
    one.usage[:] = [0.1, 0.2, 0.7, 0, np.nan]
    views = view_atoms(one.expand_dims("dictionary"), 0)
    assert views.numbers.tolist() == [2, 1, 0, 3]
    np.testing.assert_allclose(views.maps[0], pattern, atol=1e-4)
    assert views.peaks[0] == pytest.approx(13, abs=0.3)


@pytest.mark.parametrize(("channel", "side"), [("C3", (-1, 0)), ("C4", (1, 0)), ("Fz", (0, 1))])
def test_a_scalp_map_peaks_at_its_electrode_with_the_nose_up(channel, side):
    scalp = find_scalp([f"{name.upper()}.." for name in CHANNELS])
    picture = scalp.picture(1.0 * (np.array(CHANNELS) == channel))
    row, column = np.unravel_index(np.argmax(picture.ravel() * scalp.opacity), picture.shape)
    place = np.array([column + 0.5 - SIDE / 2, SIDE / 2 - row - 0.5]) * 2 * EXTENT / SIDE
    np.testing.assert_allclose(place, 0.45 * np.array(side), atol=0.15)


def test_channels_without_standard_names_get_no_scalp():
    assert find_scalp(["x", "y", "force", "Cz"]) is None


def test_error_against_signal_count_has_log_axes_and_a_line_for_each_algorithm():
    dataset = synthetic_dataset(algorithm=["itkm", "ksvd"], n_signals=[100, 400, 1600])
    figure = report.plot_final_scores(dataset)
    error = figure.axes[0]
    assert (error.get_xscale(), error.get_yscale()) == ("log", "log")
    np.testing.assert_allclose(
        error.lines[1].get_xydata(), [[100, 0.32], [400, 0.42], [1600, 0.52]]
    )
    labels = [text.get_text() for text in figure.legends[0].texts]
    assert labels == ["itkm", "ksvd", "slope of 1/√N"]
    with pytest.raises(ValueError, match="n_signals"):
        report.plot_final_scores(dataset, "snr_db")


def test_without_a_swept_number_each_set_up_has_a_bar():
    figure = report.plot_final_scores(synthetic_dataset(escape=[True, False]))
    assert [bar.get_width() for bar in figure.axes[1].patches] == [99, 89]


def test_recovery_curves_are_means_over_repeats_without_undefined_measures():
    figure = report.plot_recovery(synthetic_dataset(algorithm=["mdla", "ndri"]))
    np.testing.assert_allclose(figure.axes[1].lines[0].get_ydata(), 89 * np.linspace(0.1, 1, 10))
    assert len(figure.axes[1].lines) == 3
