import tracemalloc

import mne
import numpy as np
import pytest
from pydantic import ValidationError
from recordings import CUES, NAMES, STUDY, assert_close, load, make_raw, onsets, save, windows

from gdm.errors import InputError
from gdm.signals.settings import Preprocess


@pytest.mark.parametrize("band", [(8, 30), (0.5, 40), (0, 20), (3, np.inf)])
def test_the_band_pass_is_mnes_across_blocks_and_at_the_ends(tmp_path, band):
    raw = make_raw(seconds=300, cues=[])
    raw[:, :] = raw.get_data() + 1e-4
    save(raw, tmp_path / "s.fif")
    trials = load(tmp_path, {"files": "*.fif", "fixed_windows": 3}, band=band).only.trials["all"]
    raw.filter(band[0] or None, band[1] if band[1] < np.inf else None)
    assert_close(trials, windows(raw, range(0, 300, 3), 3))


def test_cut_trials_are_filtered_as_mne_filters_epochs(tmp_path):
    epochs = mne.make_fixed_length_epochs(make_raw(cues=[]), 4, preload=True)
    epochs.save(tmp_path / "s-epo.fif")
    [trials] = load(tmp_path, {"files": "*-epo.fif"}, band=(1, 30)).only.trials.values()
    assert_close(trials, epochs.filter(1, 30).get_data())


def test_a_channel_cannot_be_its_own_reference(tmp_path):
    save(make_raw(), tmp_path / "s.fif")
    with pytest.raises(InputError, match="reference leaves no signal"):
        load(tmp_path, channels=NAMES[:1], reference="average")


def test_the_notch_is_mnes(tmp_path):
    raw = make_raw(sfreq=256)
    save(raw, tmp_path / "s.fif")
    trials = load(tmp_path, notch=[50, 100, 150]).only.trials["b"]
    assert_close(trials, windows(raw.notch_filter(50).notch_filter(100), onsets("b")))


@pytest.mark.parametrize(("sfreq", "target"), [(160, 128), (1000, 128), (600.615, 100), (100, 250)])
def test_resampling_keeps_a_sine_in_time_and_does_not_alias(tmp_path, sfreq, target):
    cues = [(10, "a"), (165, "a")]
    raw = make_raw(names=["C3", "C4"], sfreq=sfreq, seconds=180, cues=cues)
    too_fast = 0.55 * target if target < sfreq else 0
    raw[:, :] = np.sin(2 * np.pi * np.outer([7, too_fast], raw.times))
    save(raw, tmp_path / "s.fif")
    trials = load(tmp_path, STUDY | {"classes": {"a": "a"}}, resample=target).only.trials["a"]
    expected = np.outer([1, 0], np.sin(2 * np.pi * 7 * np.arange(2 * target) / target))
    assert_close(trials, [expected, expected], 0.02)


def test_different_rates_are_resampled_or_named(tmp_path):
    save(make_raw(sfreq=160), tmp_path / "fast.fif"), save(make_raw(), tmp_path / "slow.fif")
    with pytest.raises(InputError, match=r"(?s)resample.*160 Hz: \S*fast.fif.*128 Hz: \S*slow.fif"):
        load(tmp_path)
    loaded = load(tmp_path, resample=128)
    assert loaded["fast"].trials["a"].shape == loaded["slow"].trials["a"].shape == (4, 6, 256)


def test_a_band_beyond_the_rate_is_refused(tmp_path):
    with pytest.raises(ValidationError, match="resample must be above 140"):
        Preprocess(band=(8, 70), resample=128)
    save(make_raw(), tmp_path / "s.fif")
    with pytest.raises(InputError, match="70 Hz, but the files are sampled at only 128 Hz"):
        load(tmp_path, band=(8, 70))


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    ("fill", "extra"), [(np.nan, []), (-1.6e-3, []), ("noise", [(10, "BAD_gap", 1)])]
)
def test_no_gap_is_filtered_into_its_neighbours(tmp_path, fill, extra, whiten):
    clean = make_raw(cues=[(8, "a"), (9.5, "a"), (11, "a"), *extra])
    raw = clean.copy()
    raw[:, 1280:1408] = 1e4 * clean.get_data()[:, :128] if fill == "noise" else fill
    save(raw, tmp_path / "s.fif")
    loaded = load(tmp_path, STUDY | {"classes": {"a": "a"}}, band=(8, 30), whiten=whiten).only
    assert sum(loaded.dropped["a"].values()) == 1
    if whiten:
        assert 0.3 < loaded.trials["a"].std() < 3
        return
    before, after = clean.copy().crop(0, 10, include_tmax=False), clean.copy().crop(11)
    pieces = [piece.set_annotations(None).filter(8, 30) for piece in (before, after)]
    assert_close(loaded.trials["a"], [*windows(pieces[0], [8]), *windows(pieces[1], [0])])


def test_joined_runs_are_filtered_apart(tmp_path):
    first, second = make_raw(cues=[(38, "a")]), make_raw(1, cues=[(0, "a")])
    second[:, :] = second.get_data() + 1e-3
    raw = mne.concatenate_raws([first, second])
    save(raw, tmp_path / "s.fif")
    loaded = load(tmp_path, STUDY | {"classes": {"a": "a"}}, band=(8, 30)).only
    assert_close(loaded.trials["a"], windows(raw.filter(8, 30), [38, 40]), 1e-4)


@pytest.mark.parametrize("whiten", [False, True])
def test_a_class_has_the_same_bytes_whatever_the_others(tmp_path, whiten):
    save(make_raw(seconds=300, cues=[*CUES, (127, "b"), (200, "a")]), tmp_path / "s.fif")
    options = {"band": (4, 30), "resample": 100, "whiten": whiten}
    alone = load(tmp_path, STUDY | {"classes": {"a": "a"}}, **options).only
    np.testing.assert_array_equal(alone.trials["a"], load(tmp_path, **options).only.trials["a"])


def test_whitening_decorrelates_and_can_be_undone(tmp_path):
    raw, mixture = make_raw(seconds=120, cues=[]), np.tril(np.ones((6, 6)))
    raw[:, :] = mixture @ raw.get_data()
    save(raw, tmp_path / "s.fif")
    loaded = load(tmp_path, {"files": "*.fif", "fixed_windows": 2}, band=(4, 40), whiten=True).only
    signals = np.concatenate(loaded.trials["all"], axis=1)
    assert_close(np.corrcoef(signals), np.eye(6), 0.05)
    assert_close(np.corrcoef(loaded.unwhiten @ signals), np.corrcoef(raw.get_data()), 0.05)


def test_channels_are_aligned_by_name(tmp_path):
    raw = make_raw()
    save(raw, tmp_path / "2.fif"), save(make_raw(1), tmp_path / "3.fif")
    other = raw.copy().reorder_channels(NAMES[::-1])
    save(other.rename_channels({"Cz": "Cz..", "Pz": "PZ", "Oz": "17"}), tmp_path / "1.fif")
    loaded = load(tmp_path, rename={"17": "oz"})
    assert loaded.layout.channels == NAMES
    np.testing.assert_array_equal(loaded["1"].trials["a"], loaded["2"].trials["a"])


def test_channels_are_picked_and_the_rest_counted(tmp_path):
    raw = make_raw(names=[*NAMES, "HEOG", "heart"], types=["eeg"] * 7 + ["ecg"])
    save(raw, tmp_path / "s.fif")
    loaded = load(tmp_path, drop_channels="fz")
    assert loaded.layout.channels == NAMES[1:]
    assert all(name in loaded.notes for name in ("Fz", "HEOG", "heart"))
    picked = load(tmp_path, channels=["heart", "c3"]).only
    assert_close(picked.trials["a"], windows(raw, onsets("a"))[:, [7, 1]])
    with pytest.raises(InputError, match="no file has 'C5'"):
        load(tmp_path, channels=["C5"])


@pytest.mark.parametrize("fault", ["missing", "bad"])
def test_the_policy_for_bad_channels(tmp_path, fault):
    raw = make_raw(1)
    raw.info["bads"] = ["Cz"]
    save(make_raw(), tmp_path / "whole.fif")
    save(raw if fault == "bad" else raw.copy().drop_channels("Cz"), tmp_path / "lacking.fif")
    with pytest.raises(InputError, match=r"Cz: \S*lacking.fif"):
        load(tmp_path)
    dropped = load(tmp_path, bad_channels="drop")
    assert "Cz" in dropped.notes
    assert_close(dropped["whole"].trials["a"], np.delete(windows(make_raw(), onsets("a")), 2, 1))
    filled = load(tmp_path, bad_channels="interpolate", montage="easycap-M1")
    expected = (
        raw.set_montage("easycap-M1").interpolate_bads().reorder_channels(filled.layout.channels)
    )
    assert_close(filled["lacking"].trials["a"], windows(expected, onsets("a")))


def test_interpolation_needs_positions_which_a_file_can_give(tmp_path):
    raw = make_raw(names=list("uvwxyz"))
    raw.info["bads"] = ["w"]
    save(raw, tmp_path / "s.fif")
    with pytest.raises(InputError, match="cannot interpolate w without a position"):
        load(tmp_path, bad_channels="interpolate")
    places = mne.channels.make_standard_montage("easycap-M1").get_positions()["ch_pos"]
    rows = [
        f"{new} {' '.join(map(str, places[old]))}" for new, old in zip("uvwxyz", NAMES, strict=True)
    ]
    (tmp_path / "cap.sfp").write_text("\n".join(rows))
    loaded = load(tmp_path, STUDY | {"electrodes": "cap.sfp"}, bad_channels="interpolate")
    raw.set_montage(mne.channels.read_custom_montage(tmp_path / "cap.sfp")).interpolate_bads()
    assert_close(loaded.only.trials["a"], windows(raw, onsets("a")))


def test_references_and_projectors(tmp_path):
    raw = make_raw()
    plain = windows(raw, onsets("a"))
    save(raw, tmp_path / "s.fif")
    average = plain - plain.mean(axis=1, keepdims=True)
    assert_close(load(tmp_path, reference="average").only.trials["a"], average)
    linked = load(tmp_path, reference=["Pz", "oz"], drop_channels=["Pz", "Oz"]).only
    assert_close(linked.trials["a"], plain[:, :4] - plain[:, 4:].mean(axis=1, keepdims=True))
    with pytest.raises(InputError, match="reference channel M1"):
        load(tmp_path, reference="M1")
    save(raw.set_eeg_reference(projection=True), tmp_path / "s.fif")
    assert_close(load(tmp_path).only.trials["a"], average)


def test_meg_types_are_brought_to_like_sizes(tmp_path):
    raw = make_raw(names=[f"MEG {i:04}" for i in range(6)], types=["mag", "grad", "grad"] * 2)
    raw[:, :] = raw.get_data() * np.array([1e-8, 1e-6, 1e-6] * 2)[:, None]
    save(raw, tmp_path / "s.fif")
    np.testing.assert_allclose(load(tmp_path).only.trials["a"].std(axis=(0, 2)), 100, rtol=0.1)
    alone = load(tmp_path, channel_types="mag", reject={"mag": 4e-12}).only
    assert_close(alone.trials["a"], windows(raw, onsets("a"))[:, [0, 3]])


def test_a_bad_meg_channel_is_interpolated_as_mne_does(tmp_path):
    info = mne.channels.read_meg_canonical_info("neuromag")
    info = mne.pick_info(info, mne.pick_types(info, meg="mag")[:12])
    info["dev_head_t"] = mne.Transform("meg", "head")
    info["bads"] = info.ch_names[3:4]
    data = 1e-13 * np.random.default_rng(0).standard_normal((12, 2 * int(info["sfreq"])))
    raw = mne.io.RawArray(data, info)
    save(raw, tmp_path / "s.fif")
    loaded = load(tmp_path, {"files": "*.fif", "fixed_windows": 2}, bad_channels="interpolate")
    assert_close(loaded.only.trials["all"][0], raw.interpolate_bads(origin=(0, 0, 0.04)).get_data())


def test_amplitude_rejection_and_equal_counts(tmp_path):
    raw = make_raw(1)
    raw[2, 600] = 1e-3
    raw[3, 12 * 128 : 14 * 128] = 0
    save(make_raw(), tmp_path / "clean.fif"), save(raw, tmp_path / "noisy.fif")
    loaded = load(tmp_path, reject=150e-6, flat=1e-7, equalize=True)
    assert loaded["noisy"].dropped == {
        "a": {"amplitude": 1, "flat": 1},
        "b": {"equal trial counts": 2},
    }
    assert_close(loaded["clean"].trials["a"], windows(make_raw(), [4, 28]))
    assert len(load(tmp_path, equalize=3)["clean"].trials["b"]) == 3
    with pytest.raises(InputError, match="every trial is dropped: amplitude"):
        load(tmp_path, reject=1e-9, equalize=True)


def test_memory_follows_the_trials_and_not_the_recording(tmp_path):
    def peak(seconds):
        cues = [(onset, "a") for onset in np.linspace(5, seconds - 5, 40)]
        save(make_raw(sfreq=1000, seconds=seconds, cues=cues), tmp_path / "s.fif")
        tracemalloc.start()
        load(tmp_path, STUDY | {"classes": {"a": "a"}}, band=(8, 30), resample=125)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(600) < 1.5 * peak(60)


def test_a_limit_in_the_wrong_unit_is_noted(tmp_path):
    save(make_raw(), tmp_path / "1.fif")
    assert not load(tmp_path, reject=150e-6).only.notes
    assert "150 µV is 150e-6" in load(tmp_path, reject=150).only.notes[0]


def test_equal_counts_ignore_artefacts_in_a_channel_that_is_dropped(tmp_path):
    marked, noisy = make_raw(), make_raw(1)
    marked.info["bads"] = ["Cz"]
    noisy[2, 2000:] = 1e-3 * np.sin(np.arange(noisy.n_times - 2000))
    save(marked, tmp_path / "1.fif"), save(noisy, tmp_path / "2.fif")
    loaded = load(tmp_path, reject=150e-6, bad_channels="drop", equalize=True)
    assert loaded.layout.trials_per_class == 4


def test_a_notch_at_half_the_rate_still_removes_the_line(tmp_path):
    raw = make_raw(sfreq=100).apply_function(lambda row: row + 1e-3 * (-1) ** np.arange(len(row)))
    save(raw, tmp_path / "s.fif")
    assert np.abs(load(tmp_path, notch=[50]).only.trials["b"][:-1]).max() < 1e-4
