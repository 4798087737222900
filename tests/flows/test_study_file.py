import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import SYNTHETIC, changed, run

import gdm
from gdm.flows.study import Study
from gdm.flows.sweep import load_sweep

TEXT = """\
store = "out"
[synthetic]
n_atoms = 3
[sweep]
"learn.sparsity" = [1, 2]
synthetic.snr_db = [10, 10.0, inf]
skip = [{ "learn.sparsity" = 2, "synthetic.snr_db" = inf }]
"""


@pytest.mark.parametrize("saved", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")])
def test_a_sweep_is_every_distinct_combination_but_the_skipped(tmp_path, saved):
    (tmp_path / "a.toml").write_bytes(saved.encode())
    sweep = load_sweep(tmp_path / "a.toml")
    assert sweep.study.store == str(tmp_path / "out")
    found = [(c.study.learn.sparsity, c.study.synthetic.snr_db) for c in sweep.combinations]
    assert found == [(1, 10), (1, float("inf")), (2, 10)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learn.sparsty": 2}, r"learn\.sparsty .*Did you mean 'sparsity'"),
        ({"compare.ground": ["chordal"]}, r"compare\.ground: unknown key. Did you mean 'grounds'"),
        ({"compare.grounds": ["cordal"]}, r"compare\.grounds: .*Did you mean 'chordal'"),
        ({"compare.band": [1, 2]}, r"compare\.band: .*under \[preprocess\]"),
        ({"compare.seed": 1}, r"compare\.seed: .*top of the file"),
        ({"compare.p": 0}, r"compare\.p: .*greater than 0, but is 0"),
        ({"compare.p": float("nan")}, r"compare\.p"),
        ({"compare.rank": "most"}, r"compare\.rank: .*'auto' or 'full'"),
        ({"learn.algorithm": "M-DLA"}, r"learn\.algorithm: .*Did you mean 'mdla'"),
        ({"learn.n_atoms": "five"}, r"learn\.n_atoms: .*'five'"),
        ({"learn.n_atoms": 4, "learn.sparsity": 5}, r"learn: .*5.*4"),
        ({"learn.tol": -1}, r"learn: tol"),
        ({"learn.atom_length": 99}, r"learn: .*99.*8"),
        ({"lern": {}}, r"lern: unknown key. Did you mean 'learn'"),
        ({"sweep": {"learn.sparsity": 2}}, r'sweep\."learn\.sparsity": should list'),
        ({"sweep": {"learn.sparsity": [1, 0]}}, r"learn\.sparsity: .*but is 0 \(in \[sweep\]\)"),
        ({"sweep": {"sparsity": [1]}}, r'sweep\."sparsity"'),
        ({"sweep": {"seed": [1], "skip": [{"seed": 2}]}}, r"sweep\.skip: seed = 2"),
        ({"sweep": {"seed": list(range(200)), "compare.p": list(range(1, 200))}}, "39,800 comb"),
        ({"synthetic.repeats": 10**9}, "1,000,000,000 fits.*limit is 2,000,000"),
        ({"synthetic.n_channels": 8, "compare.rank": "full"}, r"compare\.grounds: .*whole space"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        run(changed(SYNTHETIC, changes), tmp_path / "store")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[learn]\nn_atoms = \n", "not valid TOML.*line 2"),
        ("seed = 1".encode("utf-16"), "not UTF-8"),
        (b"seed = " + b"[" * 100_000, "not valid TOML"),
        (b"#" * 2**21, "over 1 MiB"),
        (b"", r"needs either \[recordings\] or \[synthetic\]"),
    ],
    ids=["syntax", "utf-16", "deep", "large", "empty"],
)
def test_a_file_that_is_no_study_is_refused(tmp_path, content, message):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load_sweep(tmp_path / "a.toml")


def test_a_dict_may_hold_paths_and_numpy_values(tmp_path):
    changes = {"store": tmp_path, "learn.max_iter": np.int64(2), "sweep": {"seed": np.arange(2)}}
    sweep = load_sweep(changed(SYNTHETIC, changes))
    assert (sweep.study.store, sweep.recorded["learn"]["max_iter"]) == (str(tmp_path), 2)
    assert [combination.where for combination in sweep.combinations] == [{"seed": 0}, {"seed": 1}]


def test_a_study_too_large_for_its_workers_is_refused_with_both_figures(tmp_path):
    study = changed(SYNTHETIC, {"synthetic.n_signals": 10**7, "cluster.memory": "1GB"})
    with pytest.raises(gdm.InputError, match=r"about 5\.5 GB .* has 1\.0 GB"):
        run(study, tmp_path, workers=1)


def test_a_study_too_large_for_the_disk_is_refused(tmp_path):
    large = {"synthetic.n_atoms": 5000, "synthetic.n_times": 10**5, "synthetic.repeats": 10**4}
    with pytest.raises(gdm.InputError, match=r"TB of disk space.*free"):
        run(
            changed(SYNTHETIC, large | {"synthetic.n_signals": 1}),
            tmp_path,
            cluster="tls://a:1",
            workers=1,
        )


def _keys():
    sections = Study.model_json_schema()["$defs"]
    tables = {name: sections.get(name.capitalize()) for name in Study.model_fields}
    inner = [f"{name}.{key}" for name, t in tables.items() if t for key in t["properties"]]
    return [*inner, *tables]


KEYS = st.sampled_from(_keys())
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text() | st.datetimes() | KEYS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(KEYS | st.text(), inner, max_size=3)
    ),
    max_leaves=5,
)


@settings(max_examples=400)
@given(KEYS, VALUES, st.booleans(), st.booleans())
def test_any_value_gives_a_study_or_a_clear_error(key, value, recorded, swept):
    base = {"recordings": {"files": "{subject}.edf"}} if recorded else SYNTHETIC
    changes = {"sweep": {key: value}} if swept else {key: value}
    try:
        assert load_sweep(changed(base, changes)).combinations
    except gdm.InputError as error:
        assert str(error).startswith("The study: ")
