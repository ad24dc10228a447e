"""Writing and reading through a real S3 server, moto's, on the loopback address.

Every file system and URI here has that endpoint, a region and made-up credentials.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import uuid

import pyarrow.feather
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import extgen
from extgen import AnonymousRecord as R
from extgen.tables import Dataset, Writer, recover

pytestmark = pytest.mark.slow


class Store:
    """A server that refuses the requests for which `refuses(method, path)` is true."""

    def __init__(self):
        from moto.server import create_backend_app
        from werkzeug.serving import make_server

        app = create_backend_app("s3")
        self.refuses = None

        def serve(environ, respond):
            if self.refuses and self.refuses(
                environ["REQUEST_METHOD"], environ["PATH_INFO"]
            ):
                environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
                respond("403 Forbidden", [("Content-Length", "0")])
                return []
            return app(environ, respond)

        self.server = make_server("127.0.0.1", 0, serve, threaded=True)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.endpoint = f"127.0.0.1:{self.server.port}"
        self.filesystem = pyarrow.fs.S3FileSystem(
            access_key="made-up",
            secret_key="made-up-secret",
            region="us-east-1",
            scheme="http",
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )
        self.filesystem.create_dir("bucket")

    def uri(self, path):
        options = f"region=us-east-1&scheme=http&endpoint_override={self.endpoint}"
        return f"s3://made-up:made-up-secret@{path}?{options}"


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setenv("no_proxy", "127.0.0.1")
        store = Store()
        yield store
        store.server.shutdown()


@pytest.fixture
def store(server):
    server.refuses = None
    return server


@pytest.fixture
def folder():
    return f"bucket/{uuid.uuid4().hex}"


def write(store, folder, ids, **options):
    with Writer(store.uri(folder), R, shard_bytes=8, **options) as writer:
        writer.extend(R(id=n) for n in ids)


def ids(store, folder):
    return [row.id for row in Dataset(store.uri(folder))]


def test_a_round_trip(m, samples, store, folder, format):
    where = {"filesystem": store.filesystem}
    for split, rows in [("a", samples[:20]), ("b", samples[20:])]:
        with Writer(f"{folder}/k={split}", m.Sample, format=format, **where) as writer:
            writer.extend(rows)
    dataset = Dataset(store.uri(folder), m.Sample, ignore_extra=True)
    dataset.verify()
    assert list(pickle.loads(pickle.dumps(dataset))) == samples
    assert list(Dataset(f"{folder}/k=b/*.{format}", m.Sample, **where)) == samples[20:]
    with pytest.raises(FileNotFoundError, match="nothing") as caught:
        Dataset(store.uri(f"{folder}/nothing"))
    assert "secret" not in str(caught.value)


def test_parts_kills_and_recovery(store, folder):
    write(store, folder, [0, 1, 2], part="a")
    write(store, folder, [3], part="a")
    script = """if True:
        import sys
        from extgen import AnonymousRecord as R
        from extgen.tables import Writer
        writer = Writer(sys.argv[1], R, shard_bytes=8)
        writer.extend(R(id=n) for n in (4, 5, 6))
        print(flush=True)
        input()
    """
    command, pipe = [sys.executable, "-c", script, store.uri(folder)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as job:
        job.stdout.readline()
        assert recover(store.uri(folder)) == 0 and ids(store, folder) == [3]
        os.kill(job.pid, signal.SIGKILL)
    assert recover(store.uri(folder)) == 2 and ids(store, folder) == [3, 4, 5]
    store.filesystem.delete_file(f"{folder}/part-a.shard-000000.arrow")
    with pytest.raises(extgen.FormatError, match="missing"):
        ids(store, folder)


def test_a_rename_that_has_copied_but_not_deleted(store, folder):
    write(store, folder, [0, 1, 2], part="a")
    store.refuses = lambda method, path: method == "DELETE"
    with pytest.raises(OSError, match=r"\.hidden"):
        write(store, folder, [3, 4], part="a")
    assert ids(store, folder) == [3, 4]
    store.refuses = None
    recover(store.uri(folder), discard=True)
    names = store.filesystem.get_file_info(pyarrow.fs.FileSelector(folder))
    assert ids(store, folder) == [3, 4] and len(names) == 3


@pytest.mark.parametrize("kind", ["arrow", "parquet", "pyarrow's", "compressed"])
def test_a_failed_request_is_never_a_short_dataset(store, folder, kind):
    if kind in ("arrow", "parquet"):
        write(store, folder, [0, 1], format=kind)
    else:
        save = pq.write_table if kind == "pyarrow's" else pyarrow.feather.write_feather
        with store.filesystem.open_output_stream(f"{folder}/a.parquet") as file:
            save(pyarrow.table({"id": [0, 1]}), file)
    requests = []
    store.refuses = lambda *request: requests.append(request)
    assert ids(store, folder) == [0, 1]
    for failing in range(len(requests)):
        count = iter(range(1000))
        store.refuses = lambda *_: next(count) == failing  # noqa: B023
        with pytest.raises(OSError, match=folder):
            ids(store, folder)
