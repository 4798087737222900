from recordings import STUDY, assert_close, load, make_raw, onsets, save, windows, write_bids

from gdm import locations


def upload(folder, bucket):
    objects = locations.open_objects(bucket)
    for path in folder.rglob("*"):
        if path.is_file():
            objects.put(path.relative_to(folder).as_posix(), path.read_bytes())


def test_patterns_manifests_and_bids_trees_in_a_bucket(bucket, tmp_path):
    raw = make_raw()
    save(raw, tmp_path / "loose/s1/day one.vhdr")
    (tmp_path / "loose/list.csv").write_text("file,subject\ns1/day one.vhdr,1\n")
    write_bids(raw, tmp_path / "tree", subject="1", task="go")
    upload(tmp_path, bucket)
    for source in (
        {"files": f"{bucket}/loose/s{{subject}}/{{session}}.vhdr"},
        {"manifest": f"{bucket}/loose/list.csv"},
        {"bids": f"{bucket}/tree"},
    ):
        loaded = load(".", STUDY | {"files": None} | source)
        assert_close(loaded["1"].trials["a"], windows(raw, onsets("a")))
