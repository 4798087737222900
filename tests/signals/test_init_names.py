"""Whose recording each file is, from the names alone."""

import pytest

from gdm.signals.guessing.files import find_files
from gdm.signals.guessing.people import guess_fields


def find(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    found = find_files(str(folder))
    settings = {key: value.removeprefix(f"{folder}/") for key, value in found.settings.items()}
    rows = [{k: v.removeprefix(f"{folder}/") for k, v in row.items()} for row in found.manifest]
    return settings, rows, " ".join(found.guesses)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("s1_run1 s1_run2 s2_run1 s2_run2_redo", "s1:1 s1:1 s2:1 s2:1"),
        ("anna_pre anna_post carl_pre carl_post_2", "anna:pre anna:post carl:pre carl:post_2"),
        ("jo_ann_pre jo_ann_post bo_pre bo_post", "jo_ann:pre jo_ann:post bo:pre bo:post"),
        ("john_smith mary_ann_smith bo", "john_smith:1 mary_ann_smith:1 bo:1"),
        ("sub1 sub2 sub2_redo", "sub1:1 sub2:1 sub2:redo"),
        ("1_1 1_2 2_1 2_2_b", "1:1 1:2 2:1 2:2_b"),
        ("exp_sub1_a exp_sub1_b exp_sub2_a test", "sub1:a sub1:b sub2:a test:test"),
        ("sub1_pre Sub_01_post sub2_Pre sub2_post", "sub1:pre sub1:post sub2:pre sub2:post"),
        ("s1_a_b s1_a-b s2_c", "s1:a_b s1:a_b_again s2:c"),
        ("P1_pre P1_post P2_pre_raw P2_post_raw", "1:pre 1:post 2:pre 2:post"),
        ("pre/anna post/anna pre/bo", "anna:pre anna:post bo:pre"),
        ("control/s1 baseline/s1 control/s2", "1:control 1:baseline 2:control"),
        ("s1_control s1_drug s2_control", "1:control 1:drug 2:control"),
        ("HC/01 PD/01 HC/02", "HC-01:1 PD-01:1 HC-02:1"),
        ("patients/anna_maria controls/bo controls/cy", "anna_maria:1 bo:1 cy:1"),
        ("night1 night2", "1:1 1:2"),
        ("al_s1_t0 al_s1_t1 al_s2_t0 bo_s1_t0 cy_s1_t0", "al:1 al:1 al:2 bo:1 cy:1"),
    ],
)
def test_subjects_and_sessions(names, expected):
    rows = guess_fields([f"{name}.fif" for name in names.split()], [])
    assert [f"{row['subject']}:{row['session']}" for row in rows] == expected.split()


def test_one_odd_name_does_not_make_every_file_a_subject(tmp_path):
    _, rows, _ = find(tmp_path, "s1_run1.edf s1_run2.edf s2_run1.edf s2_run2_redo.edf")
    assert [row["subject"] for row in rows] == ["s1", "s1", "s2", "s2"]
    assert [row["run"] for row in rows] == ["1", "2", "1", "2_redo"]


@pytest.mark.parametrize(("a", "b", "doubtful"), [("pre", "post", False), ("A", "B", True)])
def test_folders_that_are_no_groups_are_sessions(tmp_path, a, b, doubtful):
    settings, _, said = find(tmp_path, f"{a}/s1.edf {a}/s2.edf {b}/s1.edf {b}/s2.edf")
    assert settings == {"files": "{session}/s{subject}.edf"}
    assert ("Doubtful" in said) == doubtful


@pytest.mark.parametrize(
    ("kept", "others"),
    [
        ("s1_raw.fif s2_raw.fif", "s1_filt_raw.fif s2_filt_raw.fif"),
        ("s1_raw.fif s2_raw.fif", "s1-epo.fif s2-epo.fif"),
        ("raw/s1.edf raw/s2.edf", "preprocessed/s1.bdf preprocessed/s2.bdf"),
        ("s1_clean.edf s2_clean.edf", "s1.edf"),
    ],
)
def test_one_version_of_each_recording_is_used(tmp_path, kept, others):
    settings, rows, said = find(tmp_path, f"{others} {kept}")
    used = [row["file"] for row in rows] or [settings["files"].format(subject=s) for s in "12"]
    assert used == kept.split()
    assert ", ".join(others.split()) in said


@pytest.mark.parametrize(
    ("recording", "events"),
    [
        ("s{subject}/eeg.edf", "s{subject}/eeg_events.tsv"),
        ("s{subject}/eeg.edf", "s{subject}/events.tsv"),
        ("s{subject}.edf", "events_s{subject}.csv"),
    ],
)
def test_event_files_named_before_or_without_the_recording(tmp_path, recording, events):
    names = " ".join(name.format(subject=s) for name in (recording, events) for s in "12")
    assert find(tmp_path, names)[0] == {"files": recording, "events": events}


def test_mne_endings_are_no_part_of_a_subject(tmp_path):
    assert [row["subject"] for row in find(tmp_path, "s1_raw.fif s2-epo.fif")[1]] == ["1", "2"]


def test_files_that_are_not_used_are_named(tmp_path):
    settings, _, said = find(tmp_path, "s1.edf s2.edf s3.mat s4_events.csv s5.cnt s6.ds/a notes.md")
    assert settings == {"files": "s{subject}.edf"}
    assert all(name in said for name in ("s3.mat", "s4_events.csv", "s5.cnt, s6.ds:"))
    assert "notes" not in said
