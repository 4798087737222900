import re
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from obstore.exceptions import AlreadyExistsError
from processes import eventually, free_ports
from seaweed import KEY, SECRET

from gdm import locations
from gdm.errors import InputError, RunError

pytestmark = pytest.mark.xdist_group("services")


def test_awkward_names_survive_listing_and_download(bucket):
    folder = f"{bucket}/Zoë 100%/#1"
    names = ["record-[2012.07.11]_raw.fif", "a b+c%20.edf", "what?.edf", "ø#.edf"]
    for name in names:
        locations.open_objects(folder).put(name, name.encode())
    urls = locations.list_remote(bucket)
    assert urls == sorted(f"{folder}/{name}" for name in names) == locations.list_remote(folder)
    with locations.local_copies(urls) as paths:
        assert {path.name: path.read_text() for path in paths.values()} == {n: n for n in names}
        assert len({path.parent for path in paths.values()}) == 1
    assert not any(path.exists() for path in paths.values())


def test_a_rewritten_object_of_the_same_size_has_another_digest(bucket):
    digests = []
    for content in (b"one", b"two", b"one"):
        locations.open_objects(bucket).put("file", content)
        digests.append(locations.content_digest(f"{bucket}/file"))
    assert digests[0] == digests[2] != digests[1]
    with pytest.raises(FileNotFoundError):
        locations.content_digest(f"{bucket}/absent")


def test_a_profile_gives_keys_region_and_endpoint(seaweed, monkeypatch, tmp_path):
    config = f"[profile lab]\nregion = us-east-1\nendpoint_url = {seaweed.endpoint}\n"
    keys = f"[lab]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
    (tmp_path / "aws-config").write_text(config)
    (tmp_path / "aws-credentials").write_text(keys)
    monkeypatch.setenv("AWS_PROFILE", "lab")
    objects = locations.open_objects("s3://bucket")
    assert objects.config["endpoint"] == seaweed.endpoint
    assert objects.get("ready").bytes() == b"yes"
    monkeypatch.setenv("AWS_PROFILE", "lba")
    with pytest.raises(RunError, match=r"AWS credentials.*lba"):
        locations.open_objects("s3://bucket")


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_keys_are_reported_without_any_key(bucket, monkeypatch, variable):
    wrong = "mistyped-value"
    monkeypatch.setenv(variable, wrong)
    with pytest.raises(RunError, match=r"403.*credentials") as caught:
        locations.list_remote(bucket)
    shown = "".join(traceback.format_exception(caught.value))
    assert not any(secret in shown for secret in (wrong, KEY, SECRET))


def test_a_missing_bucket_and_a_wrong_endpoint_are_named(bucket, monkeypatch):
    with pytest.raises(RunError, match=r"s3://absent/x.*NoSuchBucket"):
        locations.check_reachable("s3://absent/x")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(RunError, match="does not answer"):
        locations.check_reachable(bucket, seconds=0.5)


def test_a_create_only_write_that_is_cut_off_is_made_again(bucket, relay):
    objects = locations.open_objects(bucket)

    def create():
        return objects.put("shard", b"x" * 10**6, mode="create")

    relay.cut_at = re.compile(b"^PUT ")
    with ThreadPoolExecutor() as threads:
        written = threads.submit(locations.patiently, bucket, create)
        eventually(lambda: relay.refused >= 2 or written.done())
        relay.down.clear()
        written.result()
    assert objects.get("shard").bytes() == b"x" * 10**6
    with pytest.raises(AlreadyExistsError):
        locations.patiently(bucket, create)


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:hunter2@bucket/x",
        "s3://key:hun/ter2@bucket/x",
        "az://box/x?sv=1&sig=hunter2",
        "ftp://me:hunter2@host/x",
    ],
)
def test_a_url_that_holds_a_secret_is_refused_without_repeating_it(url):
    with pytest.raises(InputError) as caught:
        locations.resolve(url, ".")
    assert "ter2" not in str(caught.value)


def test_other_clouds_take_their_credentials_from_the_environment(monkeypatch, tmp_path):
    account = tmp_path / "account.json"
    account.write_text(
        '{"gcs_base_url": "http://127.0.0.1:1", "disable_oauth": true, '
        '"client_email": "", "private_key": "", "private_key_id": ""}'
    )
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT", str(account))
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "lab")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "ZHVtbXk=")
    google, azure = (locations.open_objects(f"{scheme}://box/a b") for scheme in ("gs", "az"))
    assert (type(google).__name__, google.prefix) == ("GCSStore", "a b")
    assert (type(azure).__name__, azure.prefix) == ("AzureStore", "a b")
    monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_NAME")
    with pytest.raises(RunError, match="Account must be specified"):
        locations.open_objects("az://box/a")
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT", '{"private_key": "a key, not a path"}')
    with pytest.raises(RunError, match=r"from \$GOOGLE_SERVICE_ACCOUNT: No such file"):
        locations.open_objects("gs://box/a")
