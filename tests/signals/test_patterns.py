from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from recordings import settings

from gdm.errors import InputError
from gdm.signals import patterns
from gdm.signals.folders import Folders, natural
from gdm.signals.sessions import find_sessions
from gdm.signals.settings import Recordings


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder, notes=None, **table):
    sessions = find_sessions(settings(folder, table), notes)
    return [(s.subject, s.session, len(s.files)) for s in sessions]


@pytest.mark.parametrize("name", ["plain", "a{b}", "{subject}", "a*", "[ab]", "}{*}", "ü ~"])
def test_the_study_folder_is_taken_literally(tmp_path, name):
    touch(tmp_path, f"{name}/s1-[x].edf", "ax/s2-[x].edf", "a/s3-[x].edf")
    recordings = settings(tmp_path / name, {"files": "s{subject}-[{session}].edf"})
    again = Recordings.model_validate_json(recordings.model_dump_json())
    assert again == recordings
    assert [s.files for s in find_sessions(again)] == [(f"{tmp_path}/{name}/s1-[x].edf",)]


def test_runs_are_pooled_and_repeated_fields_agree(tmp_path):
    touch(tmp_path, "S10/S10R1.edf", "S2/S2R10.edf", "S2/S2R2.edf", "S2/S3R1.edf", "S2/._S2R2.edf")
    sessions = find_sessions(settings(tmp_path, {"files": "S{subject}/*S{subject}R{run}.edf"}))
    assert [(s.subject, s.session) for s in sessions] == [("2", "1"), ("10", "1")]
    assert [part.fields["run"] for part in sessions[0].parts] == ["2", "10"]


def test_fields_that_touch_need_a_width(tmp_path):
    touch(tmp_path, "A01T.gdf", "A01E.gdf")
    assert found(tmp_path, files="A{subject:2}{session}.gdf") == [("01", "E", 1), ("01", "T", 1)]
    with pytest.raises(ValidationError, match="width"):
        found(tmp_path, files="A{subject}{session}.gdf")


def test_subjects_stay_distinct_text(tmp_path):
    names = ["1", "01", "S1", "S10", "Zoë", "=1+1", "<b>"]
    touch(tmp_path, *(f"{name}.edf" for name in names))
    assert {row[0] for row in found(tmp_path, files="{subject}.edf")} == set(names)
    kept = found(tmp_path, files="*.edf", include=[{"subject": "1"}])
    assert kept == [("1", "1", 1)]


def test_include_and_exclude_say_what_they_left_out(tmp_path):
    touch(tmp_path, "01_a.edf", "01_b.edf", "02_a.edf", "03_a.edf")
    notes = []
    rules = {"include": {"subject": [1, 2]}, "exclude": [{"session": "b"}, {"subject": "2"}]}
    files = "{subject}_{session}.edf"
    assert found(tmp_path, notes, files=files, **rules) == [("01", "a", 1), ("02", "a", 1)]
    assert "matches no file" in notes[0]
    assert all(text in notes[1] for text in ("2 of 4", "01_b.edf", "03_a.edf"))
    with pytest.raises(InputError, match="no field 'run'"):
        found(tmp_path, files=files, exclude={"run": 1})


def test_sessions_are_numbered_within_each_subject(tmp_path):
    touch(tmp_path, "a_2024-02-01.edf", "a_2023-12-24.edf", "b_2025-01-01.edf")
    table = {"files": "{subject}_{session}.edf", "number_sessions": True}
    sessions = find_sessions(settings(tmp_path, table))
    assert [(s.subject, s.session, s.coordinates["recorded"]) for s in sessions] == [
        ("a", "1", "2023-12-24"),
        ("a", "2", "2024-02-01"),
        ("b", "1", "2025-01-01"),
    ]


def test_dates_that_start_with_the_day_need_their_format(tmp_path):
    touch(tmp_path, "a_01.02.2024.edf", "a_24.12.2023.edf")
    table = {"files": "{subject}_{session}.edf"}
    with pytest.raises(InputError, match="format"):
        found(tmp_path, **table, number_sessions=True)
    first, _ = find_sessions(settings(tmp_path, table | {"number_sessions": "%d.%m.%Y"}))
    assert first.coordinates["recorded"] == "24.12.2023"


def test_no_match_names_the_pattern(tmp_path):
    with pytest.raises(InputError, match=r"no file matches .*sub\{subject\}\.edf"):
        found(tmp_path, files="sub{subject}.edf")


@pytest.mark.timeout(30)
def test_many_wildcards_do_not_hang(tmp_path):
    touch(tmp_path, "a" * 250)
    assert patterns.match(f"{tmp_path}/{'*a' * 60}b", Folders()) == []


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    touch(folder, "a/b.edf", "a/{b}.edf", "a.edf", "*")
    return folder


PIECES = ["{", "}", "*", "{*}", "{subject}", "{run:1}", "{x:0}", "a", "a/", "b", ".edf", "\0", "["]


@given(st.lists(st.sampled_from(PIECES) | st.text("é\n\\?(:", max_size=2), max_size=7))
def test_any_pattern_gives_existing_files_or_a_clear_error(tree, pieces):
    with suppress(InputError, ValidationError):
        for session in find_sessions(settings(tree, {"files": "".join(pieces)})):
            assert all(Folders().exists(file) for file in session.files)


NAME = st.text(st.characters(codec="utf-8", exclude_characters="/\0_."), min_size=1, max_size=8)


@given(NAME, NAME, NAME)
def test_fields_come_back_from_any_name(tmp_path_factory, literal, subject, session):
    folder = tmp_path_factory.mktemp("names")
    touch(folder, f"{literal}_{subject}_{session}.edf")
    pattern = f"{folder}/{patterns.escape(literal)}_{{subject}}_{{session}}.edf"
    [(_, fields)] = patterns.match(pattern, Folders())
    assert fields == {"subject": subject, "session": session}


@given(st.lists(st.integers(0, 10**30), unique=True))
def test_names_sort_by_their_numbers(numbers):
    assert sorted((f"S{n}" for n in numbers), key=natural) == [f"S{n}" for n in sorted(numbers)]
