"""An S3 server: SeaweedFS, with one bucket and one login."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import urllib3
from minio import Minio
from minio.error import MinioException
from minio.versioningconfig import VersioningConfig

from components import conda
from components.process import LOOPBACK, free_ports, service

VERSION = "4.18"
BUCKET = "warehouse"
ACCESS_KEY, SECRET_KEY = "interop", "interop-secret"


class Server:
    """`environment` is what a client needs, and `root` the bucket's address. Stopping keeps the data and the ports."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._running = folder, ExitStack()
        parts = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        self._ports = dict(zip(parts, free_ports(len(parts)), strict=True))
        self.endpoint = f"http://{LOOPBACK}:{self._ports['-s3.port']}"
        self.root = f"s3://{BUCKET}"
        self.environment = {
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_SESSION_TOKEN": "",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        self._client = Minio(
            self.endpoint.removeprefix("http://"),
            ACCESS_KEY,
            SECRET_KEY,
            secure=False,
            region="us-east-1",
            http_client=urllib3.PoolManager(retries=False, timeout=30),
        )
        login = {"name": "interop", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]}
        (folder / "logins.json").write_text(json.dumps({"identities": [login | {"actions": ["Admin"]}]}))

    def start(self) -> None:
        weed = conda.installed("seaweedfs", VERSION) / "bin" / "weed"
        command: list[str | Path] = [
            *(weed, "server", f"-dir={self._folder}", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024"),
            *("-volume.max=32", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0"),
            *("-s3", f"-s3.config={self._folder / 'logins.json'}", "-s3.port.iceberg=0"),
            *(f"{flag}={port}" for flag, port in self._ports.items()),
        ]
        self._service = self._running.enter_context(service(command, self._folder / "seaweedfs.log"))
        self._service.wait_until("SeaweedFS takes files", self._takes_files)

    def stop(self) -> None:
        """Kills the server, as kill -9 does."""
        self._running.close()

    def put(self, key: str, content: bytes) -> None:
        self._client.put_object(BUCKET, key, io.BytesIO(content), len(content))

    def get(self, key: str) -> bytes:
        return self._client.get_object(BUCKET, key).read()

    def upload(self, local: Path, key: str) -> None:
        self.put(key, local.read_bytes())

    def download(self, key: str, local: Path) -> None:
        local.parent.mkdir(parents=True, exist_ok=True)
        local.write_bytes(self.get(key))

    def keys(self, prefix: str) -> list[str]:
        """All the keys that start with a prefix."""
        return [str(found.object_name) for found in self._client.list_objects(BUCKET, prefix, recursive=True)]

    def keep_versions(self) -> None:
        self._client.set_bucket_versioning(BUCKET, VersioningConfig("Enabled"))

    def versions(self, prefix: str) -> list[str]:
        """The key of every version and delete marker that starts with a prefix."""
        listed = self._client.list_objects(BUCKET, prefix, recursive=True, include_version=True)
        return [str(found.object_name) for found in listed]

    def contents(self, prefix: str) -> Iterator[tuple[str, bytes]]:
        """The key and content of every version under a prefix, also of those that a marker hides."""
        for found in self._client.list_objects(BUCKET, prefix, recursive=True, include_version=True):
            if not found.is_delete_marker:
                key = str(found.object_name)
                yield key, self._client.get_object(BUCKET, key, version_id=found.version_id).read()

    def _takes_files(self) -> bool:
        try:
            if not self._client.bucket_exists(BUCKET):
                self._client.make_bucket(BUCKET)
            self.put("_ready", b"ready")
            self._client.remove_object(BUCKET, "_ready")
        except (MinioException, urllib3.exceptions.HTTPError):
            return False
        return True


@contextmanager
def server(folder: Path) -> Iterator[Server]:
    """Runs a server with its data in an empty folder."""
    started = Server(folder)
    try:
        started.start()
        yield started
    finally:
        started.stop()
