import json
import shutil

import pytest
from studies import SYNTHETIC, assert_same_results, changed, files_of, flip_a_byte, run

import gdm
from gdm.flows import stock
from gdm.storage import integrity

HARMS = {
    "flipped": flip_a_byte,
    "flipped index": lambda path: flip_a_byte(path, 3),
    "flipped end": lambda path: flip_a_byte(path, -2),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    store = tmp_path_factory.mktemp("sound")
    run(SYNTHETIC, store)
    return store


@pytest.fixture
def store(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "store")


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_pack_is_computed_again(sound, store, harm):
    HARMS[harm](min(store.glob("cache/*")))
    assert run(SYNTHETIC, store).learned == 1
    assert files_of(sound).items() <= files_of(store).items()


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("part", ["distance/c/1/0/0/0", "atoms/c/0/0/0/0"])
def test_a_damaged_shard_is_reported_and_then_rebuilt(sound, store, part, harm):
    HARMS[harm](next(store.glob("*.zarr")) / part)
    with pytest.raises(gdm.RunError, match=f"{part.split('/')[0]} is damaged"):
        gdm.open_results(store).load()
    assert "has been replaced" in str(run(SYNTHETIC, store))
    assert_same_results(store, sound)


def test_large_objects_are_read_back_on_request(sound, store, monkeypatch):
    for module in (integrity, stock):
        monkeypatch.setattr(module, "ALWAYS_READ_BYTES", 0)
    flip_a_byte(next(store.glob("*.zarr")) / "distance/c/0/0/0/0")
    assert run(SYNTHETIC, store).unchanged
    with pytest.raises(gdm.RunError, match="--verify"):
        run(changed(SYNTHETIC, {"synthetic.repeats": 5}), store)
    assert not run(SYNTHETIC, store, verify=True).unchanged
    assert_same_results(store, sound)


def test_a_dataset_without_its_root_does_not_open_and_is_resumed(sound, store):
    (next(store.glob("*.zarr")) / "zarr.json").unlink()
    with pytest.raises(gdm.RunError, match=r"zarr\.json is missing"):
        gdm.open_results(store)
    summary = run(SYNTHETIC, store)
    assert (summary.learned, summary.compared) == (0, 0)
    assert_same_results(store, sound)


def test_opening_reads_no_atoms_or_distances(store):
    for name in ("atoms", "distance"):
        shutil.rmtree(next(store.glob("*.zarr")) / name / "c")
    assert gdm.open_results(store)["distance"].shape == (2, 2, 4, 4)


def test_a_later_format_is_refused(store):
    record = store / "runs" / "000001.json"
    record.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ValueError, match="format version 2"):
        gdm.open_results(store)
    record.write_text("{")
    with pytest.raises(gdm.RunError, match=r"000001\.json is damaged"):
        gdm.open_results(store)
