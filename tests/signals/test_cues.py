import edfio
import mne
import numpy as np
import pytest
from recordings import CUES, NAMES, STUDY, assert_close, load, make_raw, onsets, save, windows

from gdm.errors import InputError


def test_classes_match_by_text_when_a_file_lacks_one(tmp_path):
    only_b = [cue for cue in CUES if cue[1] == "b"]
    save(make_raw(), tmp_path / "both.fif")
    raw = make_raw(1, cues=only_b, first_samp=1000)
    save(raw, tmp_path / "one.fif")
    trials = load(tmp_path)["one"].trials
    assert trials["a"].shape == (0, 6, 256)
    assert_close(trials["b"], windows(raw, onsets("b")))


def test_a_class_that_no_file_has_is_refused_with_the_events_found(tmp_path):
    save(make_raw(), tmp_path / "1.fif"), save(make_raw(1), tmp_path / "2.fif")
    with pytest.raises(InputError, match=r"no file has a trial of left\. Events: a, b"):
        load(tmp_path, STUDY | {"classes": {"left": "x", "right": "b"}})


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        ((12.0, "1023"), "rejection marker"),
        ((10.0, "1023", 7.5), "rejection marker"),
        ((12.0, "BAD_trial"), "BAD annotation"),
        ((11.0, "bad blink", 1.6), "BAD annotation"),
        ((13.0, "boundary"), "gap"),
        ((13.0, "32766"), "gap"),
    ],
)
def test_a_dropped_trial_is_counted_by_reason(tmp_path, extra, reason):
    raw = make_raw(cues=[*CUES, extra])
    save(raw, tmp_path / "s.fif")
    loaded = load(tmp_path, STUDY | {"window": [0.5, 2]}).only
    assert loaded.dropped == {"a": {reason: 1}, "b": {}}
    assert_close(loaded.trials["a"], windows(raw, [4.5, 20.5, 28.5], 1.5))


@pytest.mark.parametrize("resample", [None, 100])
def test_trials_may_touch_the_ends_but_not_pass_them(tmp_path, resample):
    cues = [(0.5, "a"), (1, "a"), (39, "b"), (39.1, "b")]
    save(make_raw(cues=cues), tmp_path / "s.fif")
    loaded = load(tmp_path, STUDY | {"window": [-1, 1]}, resample=resample)
    assert loaded.counts() == {"a": 1, "b": 1}
    assert loaded.only.dropped == {label: {"outside the recording": 1} for label in "ab"}


def test_two_cues_on_one_sample_are_refused_and_a_repeated_one_is_one_trial(tmp_path):
    save(make_raw(cues=[*CUES, (4.0, "a"), (4.0, "start")]), tmp_path / "s.fif")
    assert load(tmp_path).counts() == {"a": 4, "b": 4}
    save(make_raw(cues=[*CUES, (12.0, "b")]), tmp_path / "s.fif")
    with pytest.raises(InputError, match=r"s\.fif: the cues 'a' and 'b' are both at 12\.000 s"):
        load(tmp_path)


def test_a_cue_in_another_letter_case_is_not_lost_in_silence(tmp_path):
    save(make_raw(cues=[*CUES, (36, "A")]), tmp_path / "s.fif")
    with pytest.raises(InputError, match="the event 'A', and the classes name 'a'"):
        load(tmp_path)
    assert load(tmp_path, STUDY | {"classes": {"a": "a", "A": "A"}}).counts() == {"a": 4, "A": 1}


def test_one_annotation_is_another_class_in_another_run(tmp_path):
    raws = {run: make_raw(run) for run in (4, 6, 8)}
    for run, raw in raws.items():
        save(raw, tmp_path / f"s_{run:02}.fif")
    classes = {"left": {"event": "a", "run": [4, 8]}, "both": {"event": "a", "run": "06"}}
    classes["any"] = ["a", "b"]
    loaded = load(tmp_path, STUDY | {"files": "{subject}_{run}.fif", "classes": classes})
    assert loaded.counts() == {"left": 8, "both": 4, "any": 24}
    assert_close(loaded.only.trials["both"], windows(raws[6], onsets("a")))


@pytest.mark.parametrize(
    ("levels", "starts"),
    [
        ({512: 1, 520: 0, 1024: 1, 1026: 33, 1028: 1, 1030: 0}, [4, 8]),
        ({0: 3, 512: 1, 800: 2, 1024: 1, 1500: 3}, [4, 8]),
        ({507: 3, 512: 1, 517: 0, 1024: 1, 1029: 0}, [4, 8]),
        ({512: 1, 520: 0, 799: 1, 800: 3, 808: 1, 809: 0, 900: 5, 908: 1, 909: 0}, [4]),
        ({512: 1, 522: 0, 800: 3, 810: 1, 816: 0}, [4]),
        ({400: 256, 512: 257, 517: 256, 600: 0, 1024: 1, 1029: 0}, [4, 8]),
        ({0: 65280, 512: 65281, 517: 65280}, [4]),
        ({0: -32768, 512: -32767, 517: -32768}, [4]),
    ],
    ids=["overlap", "held", "touching", "lag", "long tail", "button", "high idle", "negative idle"],
)
def test_trigger_channel(tmp_path, levels, starts):
    raw = make_raw(names=[*NAMES, "Port"], cues=[], first_samp=77)
    for sample, level in levels.items():
        raw[6, sample:] = level
    save(raw, tmp_path / "s.fif")
    loaded = load(tmp_path, STUDY | {"classes": {"a": 1}, "trigger": "port"})
    assert_close(loaded.only.trials["a"], windows(raw, starts)[:, :6])


def test_an_event_that_is_both_annotated_and_triggered_counts_once(tmp_path):
    raw = make_raw(names=[*NAMES, "STI 014"], types=["eeg"] * 6 + ["stim"], cues=[(4, "1")])
    raw[6, :] = np.arange(raw.n_times) == 513
    save(raw, tmp_path / "s.fif")
    assert load(tmp_path, STUDY | {"classes": {"a": 1}}).counts() == {"a": 1}


def test_one_annotation_does_not_hide_the_other_pulses_of_its_code(tmp_path):
    raw = make_raw(names=[*NAMES, "STI 014"], types=["eeg"] * 6 + ["stim"], cues=[(4, "1")])
    raw[6, :] = np.isin(np.arange(raw.n_times), [515, 1024, 2048])
    save(raw, tmp_path / "s.fif")
    loaded = load(tmp_path, STUDY | {"classes": {"a": 1}}).only
    assert_close(loaded.trials["a"], windows(raw, [4, 8, 16])[:, :6])
    assert "1 annotations and 3 trigger pulses" in loaded.notes[0]


@pytest.mark.parametrize("date", [None, 0, 1e9, 1e9 + 0.25])
@pytest.mark.parametrize("name", ["s-annot.fif", "s.txt", "s.csv"])
@pytest.mark.parametrize("keep_own", [False, True])
def test_annotations_saved_from_a_cropped_recording_fall_on_their_cues(
    tmp_path, name, date, keep_own
):
    cues = CUES if keep_own else [*CUES, (37, "a")]
    raw = make_raw(cues=[], first_samp=640).set_meas_date(date)
    raw.set_annotations(make_raw(cues=cues).annotations).annotations.save(tmp_path / name)
    save(raw if keep_own else raw.set_annotations(None), tmp_path / "s.fif")
    loaded = load(tmp_path, STUDY | {"events": name}).only
    assert_close(loaded.trials["a"], windows(raw, onsets("a", cues)))


def test_annotations_that_could_count_from_two_origins_are_refused(tmp_path):
    raw = make_raw(cues=[], first_samp=256)
    save(raw, tmp_path / "s.fif")
    mne.Annotations([4, 8], 0, ["a", "b"]).save(tmp_path / "s.txt")
    with pytest.raises(InputError, match=r"starts 2 s into .* s\.txt could count from either"):
        load(tmp_path, STUDY | {"events": "s.txt"})
    mne.Annotations([1, 8], 0, ["a", "b"]).save(tmp_path / "s.txt", overwrite=True)
    assert_close(load(tmp_path, STUDY | {"events": "s.txt"}).only.trials["b"], windows(raw, [8]))


def test_annotations_past_the_end_are_counted(tmp_path):
    save(make_raw(cues=[]), tmp_path / "s.fif")
    mne.Annotations([4, 8, 50], 0, ["a", "b", "b"]).save(tmp_path / "s.txt")
    loaded = load(tmp_path, STUDY | {"events": "s.txt"}).only
    assert loaded.dropped["b"] == {"outside the recording": 1}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s-eve.fif", None),
        ("s.eve", None),
        ("s.txt", "612 0 1\n1188 0 1\n2148 0 1\n"),
        ("s.tsv", "onset\tduration\ttrial_type\n4\tn/a\t1\n8.5\t0\t1\n16\t0\t1\n"),
        ("s.csv", "Cues\nTime;Label\n4,0;1\n8,5;1\n\n16;1.0\n"),
        ("s.csv", "sample,value\n512,1\n1088,1\n2048,1\n"),
        ("s-annot.fif", None),
    ],
)
def test_event_files_replace_the_cues_but_not_the_bad_spans(tmp_path, name, content):
    raw = make_raw(cues=[(25, "1"), (17, "BAD", 1)], first_samp=100).set_meas_date(1e9)
    save(raw, tmp_path / "s.fif")
    if content:
        (tmp_path / name).write_text(content)
    elif "annot" in name:
        mne.Annotations([4, 8.5, 16], 0, "1").save(tmp_path / name)
    else:
        mne.write_events(tmp_path / name, np.array([[612, 0, 1], [1188, 0, 1], [2148, 0, 1]]))
    loaded = load(tmp_path, STUDY | {"events": name, "classes": {"a": 1}}).only
    assert_close(loaded.trials["a"], windows(raw, [4, 8.5]))
    assert loaded.dropped["a"] == {"BAD annotation": 1}


def test_a_missing_event_file_is_named(tmp_path):
    save(make_raw(), tmp_path / "s.fif")
    with pytest.raises(InputError, match=r"events file .*s\.eve is missing"):
        load(tmp_path, STUDY | {"events": "{subject}.eve"})


def test_a_label_file_must_have_one_label_a_cue(tmp_path):
    raw = make_raw(cues=[*CUES, (2, "x")])
    save(raw, tmp_path / "s.fif")
    table = STUDY | {"labels": "{subject}.txt", "cues": "a", "classes": {"x": "x", "y": "y"}}
    (tmp_path / "s.txt").write_text("y\nx\ny\ny\n")
    assert_close(load(tmp_path, table).only.trials["x"], windows(raw, [12]))
    (tmp_path / "s.txt").write_text("y\nx\ny\n")
    with pytest.raises(InputError, match=r"4 cues, but s\.txt has 3 labels"):
        load(tmp_path, table)


def test_fixed_windows_cut_whole_files_or_annotated_spans(tmp_path):
    raw = make_raw(cues=[(1, "open", 10), (20, "closed", 7), (4, "BAD", 1)])
    save(raw, tmp_path / "s.fif")
    table = {"files": "*.fif", "fixed_windows": 3}
    whole = load(tmp_path, table).only
    assert_close(whole.trials["all"], windows(raw, [0, *range(6, 37, 3)], 3))
    spans = load(tmp_path, table | {"classes": {"open": "open", "closed": "closed"}}).only
    assert_close(spans.trials["open"], windows(raw, [1, 7], 3))
    assert_close(spans.trials["closed"], windows(raw, [20, 23], 3))


def test_a_recording_under_two_subjects_is_reported(tmp_path):
    for subject, seed in (("1", 0), ("2", 1), ("3", 0)):
        save(make_raw(seed), tmp_path / f"{subject}.fif")
    loaded = load(tmp_path)
    assert loaded["1"].fingerprint == loaded["3"].fingerprint != loaded["2"].fingerprint
    assert "more than once: 1/1 (1.fif), 3/1 (3.fif)" in loaded.notes


def test_a_class_may_name_some_of_an_events_tags_in_any_order(tmp_path):
    save(make_raw(cues=[(4, "aud/a/hit"), (8, "aud/b/hit"), (12, "a/aud")]), tmp_path / "s.fif")
    assert load(tmp_path, STUDY | {"classes": {"a": "aud/a"}}).counts() == {"a": 2}


@pytest.mark.parametrize("text", ["boundary", "-99"])
@pytest.mark.parametrize("sample", [1100, 1101])
def test_a_boundary_between_two_samples_parts_just_those(tmp_path, text, sample):
    cues = [((sample - 256) / 128, "a"), ((sample - 0.5) / 128, text), (sample / 128, "a")]
    save(make_raw(cues=[*cues, ((sample - 1) / 128, "a")]), tmp_path / "s.fif")
    loaded = load(tmp_path, STUDY | {"classes": {"a": "a"}})
    assert (loaded.counts(), loaded.only.dropped["a"]) == ({"a": 2}, {"gap": 1})


def with_triggers(folder, lines, cues=()):
    raw = make_raw(names=[*NAMES, *lines], types=["eeg"] * 6 + ["stim"] * len(lines), cues=cues)
    for row, seconds in enumerate(lines.values(), 6):
        raw[row, :] = 5 * np.isin(np.arange(raw.n_times) / 128, seconds)
    save(raw, folder / "s.fif")


def test_separate_trigger_lines_are_the_bits_of_a_code(tmp_path):
    with_triggers(tmp_path, {"STI001": [4, 12], "STI002": [8, 12, 16]})
    classes = {"a": 1, "b": 2, "c": 3}
    assert load(tmp_path, STUDY | {"classes": classes}).counts() == {"a": 1, "b": 2, "c": 1}


def test_annotations_of_most_pulses_stand_for_them_however_late(tmp_path):
    with_triggers(tmp_path, {"Trigger": [4, 8, 12]}, [(4.5, "5"), (8.5, "5")])
    loaded = load(tmp_path, STUDY | {"classes": {"a": 5}})
    assert loaded.counts() == {"a": 2}
    assert "2 annotations and 3 trigger pulses" in loaded.only.notes[0]


def test_an_edf_of_annotations_is_an_events_file(tmp_path):
    raw = make_raw(cues=[])
    save(raw, tmp_path / "s.fif")
    edfio.Edf([], annotations=[edfio.EdfAnnotation(8, 20, "a")]).write(tmp_path / "stages.edf")
    table = {"files": "s.fif", "events": "stages.edf", "classes": {"a": "a"}, "fixed_windows": 10}
    assert_close(load(tmp_path, table).only.trials["a"], windows(raw, [8, 18], 10))
