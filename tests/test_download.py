import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from PIL import Image

from helpers import data
from helpers.cli import main
from helpers.data.catalog import SETS, Download


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve a small PBC on the loopback address, and point the catalog at it."""
    archive = tmp_path / "pbc.zip"
    with zipfile.ZipFile(archive, "w") as packed:
        for name, colour in [("basophil/BA_1.jpg", "blue"), ("ig/MY_2.jpg", "red")]:
            with packed.open(f"PBC_dataset_normal_DIB/{name}", "w") as file:
                Image.new("RGB", (8, 8), colour).save(file, "JPEG")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("MARROWBOOK_DATA", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    true_checksum = hashlib.sha256(archive.read_bytes()).hexdigest()

    def point(name="pbc.zip", checksum=true_checksum):
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        download = Download(url, f"sha256:{checksum}", "pbc.zip")
        monkeypatch.setitem(SETS, "pbc", replace(SETS["pbc"], download=download))

    yield point
    server.shutdown()
    server.server_close()


def test_a_download_shows_progress_loads_and_is_not_repeated(publish, capsys):
    publish()
    assert main(["fetch", "pbc"]) == 0
    assert "100%" in capsys.readouterr().err
    assert list(data.load("pbc").labels) == ["BA", "IG"]
    publish("no longer there")
    assert main(["fetch", "pbc"]) == 0


@pytest.mark.parametrize(
    ("fault", "message"), [({"checksum": "0" * 64}, "wrong checksum"), ({"name": "x"}, "404")]
)
def test_a_bad_download_leaves_nothing(publish, tmp_path, capsys, fault, message):
    publish(**fault)
    assert main(["fetch", "pbc"]) == 1
    assert message in capsys.readouterr().err
    assert not list((tmp_path / "home").rglob("*.*"))


def test_a_set_on_request_says_where_to_ask_and_where_to_put_it(publish, tmp_path, capsys):
    assert main(["fetch", "all-idb2"]) == 1
    said = capsys.readouterr().err
    assert "unimi.it" in said and str(tmp_path / "home" / "all-idb2") in said
