"""SeaweedFS as a real S3 server on loopback."""

import json
import subprocess

import httpx
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from processes import Family, eventually, free_ports

KEY, SECRET = "AKIDUMMYKEYFORTESTS", "dummy-secret-for-tests"
PORTS = [
    f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
]


class Seaweed:
    def __init__(self, folder):
        self.folder = folder
        self.ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self.port = self.ports["s3.port"]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        identity = {
            "name": "test",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.family = Family(
            [
                *("weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
                *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=20"),
                *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
                *(f"-{name}={port}" for name, port in self.ports.items()),
            ],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def wait_until_writable(self):
        eventually(lambda: self._put("bucket") in (200, 409), pause=0.5)
        eventually(lambda: self._put("bucket/ready", b"yes") == 200, pause=0.5)

    def _put(self, path, content=b""):
        assert self.family.process.poll() is None, "SeaweedFS has stopped"
        request = AWSRequest("PUT", f"{self.endpoint}/{path}", data=content)
        S3SigV4Auth(Credentials(KEY, SECRET), "s3", "us-east-1").add_auth(request)
        try:
            answer = httpx.put(
                request.url, content=content, headers=dict(request.headers), trust_env=False
            )
        except httpx.TransportError:
            return None
        return answer.status_code
