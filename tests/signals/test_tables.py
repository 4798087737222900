import csv
import io
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import settings

from gdm import tables
from gdm.errors import InputError
from gdm.signals.labels import read_labels
from gdm.signals.sessions import find_sessions

SCORES = "subject,kappa,group\n01,0.68,a\nZoë,-1.5,b\n10,n/a,a\n"
SEMICOLONS = SCORES.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def write(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write


@pytest.mark.parametrize(
    "content",
    [
        SCORES,
        SEMICOLONS,
        SCORES.replace(",", "\t").encode("utf-16"),
        SCORES.encode("utf-8-sig"),
        SEMICOLONS.encode("cp1252"),
        SCORES.replace("\n", "\r\n"),
        SCORES.replace("\n", "\r"),
        SCORES.replace("subject,kappa", " Subject ID , KAPPA"),
        "Results by subject, 2024\n\n" + SCORES.replace("\n", "\n,,\n\n"),
        "Subject\n" + SCORES,
        "sep=;\n" + SEMICOLONS.replace("\n", ";;\n"),
        SCORES.replace("0.68", '"0,68"').replace("-1.5", '"−1,5"'),
    ],
)
def test_scores_as_spreadsheets_save_them(write, content):
    expected = {"01": {"kappa": 0.68}, "Zoë": {"kappa": -1.5}, "10": {}}
    assert tables.read_scores(write(content)) == expected


def test_ids_find_their_subjects_unless_that_is_ambiguous(write):
    path = write("id,x\n1,1\nsub-02,2\n3,3\n4,4\n")
    subjects = ["01", "02", "03", "003", "4", "04"]
    assert list(tables.read_scores(path, subjects)) == ["01", "02", "3", "4"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (("1.234", "0,5"), [1234, 0.5]),
        (("1,234", "0,5"), [1.234, 0.5]),
        (("1,234.5", "2"), [1234.5, 2]),
    ],
)
def test_other_cells_settle_what_a_mark_means(write, cells, values):
    scores = tables.read_scores(write("subject;x\na;{}\nb;{}\n".format(*cells)))
    assert [own["x"] for own in scores.values()] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("subject;x\na;1,234\n", "line 2: '1,234' under x could be 1234 or 1.234"),
        ("subject,x\na,1\nb,2\nc,3o\n", "line 4: '3o' under x is not a number"),
        ("subject,x\na,0,5\n", "line 2: more cells"),
        ("subject,x\na,1\na,2\n", "line 3: subject 'a' has a row already"),
        ("subject,x\n,1\n", "line 2: the subject is empty"),
        ("subject,x,X\na,1,2\n", "two columns named 'x'"),
        ("name,x\na,1\n", "no header line that names 'subject'"),
        ("subject,x\n", "no rows"),
        ("subject,x\na,b\n", "no column of numbers"),
        (b"PK\3\4\0\0\x81\x8d\0", "save it as CSV"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        tables.read_scores(write(content))


def test_a_huge_table_is_refused(write, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        tables.read_scores(write(SCORES))


def test_manifest_columns_become_coordinates(tmp_path):
    (tmp_path / "data").mkdir()
    for name in "abc":
        (tmp_path / "data" / f"{name}.edf").touch()
    rows = ["data\\b.edf;01;x;1,5", "data/a.edf;01;x;1,5", "data/c.edf;1;x;20", "gone.edf;2;x;3"]
    (tmp_path / "m.csv").write_text("My study\nFile;Subject;Session;Age\n" + "\n".join(rows))
    padded, plain, gone = find_sessions(settings(tmp_path, {"manifest": "m.csv"}))
    assert padded.files == (f"{tmp_path}/data/a.edf", f"{tmp_path}/data/b.edf")
    assert (padded.subject, padded.coordinates) == ("01", {"age": "1.5"})
    assert (plain.subject, plain.identity["files"][0]["fields"]) == ("1", {})
    assert "gone.edf is missing" in gone.parts[0].problem


def test_letter_case_in_a_manifest(write):
    rows = "file,subject,session\na,s1,pre\nb,s2,Pre\nc,s3,pre\n"
    sessions = find_sessions(settings(".", {"manifest": write(rows)}))
    assert [session.session for session in sessions] == ["pre"] * 3
    with pytest.raises(InputError, match="'s1' and 'S1' differ only in letter case"):
        find_sessions(settings(".", {"manifest": write(rows + "d,S1,post")}))


@pytest.mark.parametrize(
    "content",
    ["1\n2\n1\n", "1,2,1", "1 2 1\n", "1.0\r\n2.0\r\n\r\n1e+00", "Trial;Label\n1;1\n2;2\n3;1\n"],
)
def test_label_files(tmp_path, content):
    (tmp_path / "labels.txt").write_text(content)
    assert read_labels(tmp_path / "labels.txt") == ["1", "2", "1"]


@given(
    st.dictionaries(
        st.text('abë1 ,;"=\t', min_size=1).filter(lambda name: name == name.strip()),
        st.floats(-999, 999).map(lambda value: round(value, 2)),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_written_scores_are_read_back(write, scores, delimiter, mark, encoding):
    text = io.StringIO()
    rows = [(name, f"{value:.2f}".replace(".", mark)) for name, value in scores.items()]
    csv.writer(text, delimiter=delimiter).writerows([("subject", "x"), *rows])
    read = tables.read_scores(write(text.getvalue().encode(encoding)))
    assert read == {name: {"x": value} for name, value in scores.items()}


NOISE = st.lists(st.sampled_from([*',;"\n\r\t 1.e~/\\', "subject", "file", "1e999", "label"]))


@given(st.sampled_from(["", "file,subject,x\n"]), NOISE, st.binary(max_size=3))
def test_any_bytes_give_a_result_or_a_clear_error(write, header, pieces, junk):
    path = write((header + "".join(pieces)).encode() + junk)
    with suppress(InputError):
        assert all(tables.read_scores(path))
    with suppress(InputError):
        assert all(session.subject for session in find_sessions(settings(".", {"manifest": path})))
    with suppress(InputError):
        assert all(read_labels(Path(path)))
