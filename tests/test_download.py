import hashlib
import socket
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image

from helpers import data
from helpers.cli import main
from helpers.data.catalog import SETS, Download

BY_HAND = "Download it from https://example.org/pbc"


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve a small PBC on the loopback address, and point the catalog at it."""
    archive = tmp_path / "pbc.zip"
    with zipfile.ZipFile(archive, "w") as packed:
        for seed, name in enumerate(["basophil/BA_1.jpg", "ig/MY_2.jpg"]):
            pixels = np.random.default_rng(seed).integers(256, size=(32, 32, 3), dtype=np.uint8)
            with packed.open(f"PBC_dataset_normal_DIB/{name}", "w") as file:
                Image.fromarray(pixels).save(file, "JPEG")
    (tmp_path / "robots.html").write_text("<html>Are you a robot?</html>")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("MARROWBOOK_DATA", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()

    def point(name="pbc.zip", port=server.server_port):
        url = f"http://127.0.0.1:{port}/{name}"
        download = Download(url, f"sha256:{checksum}", "pbc.zip")
        monkeypatch.setitem(SETS, "pbc", replace(SETS["pbc"], download=download, by_hand=BY_HAND))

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
    ("name", "reason"), [("robots.html", "wrong checksum"), ("gone", "404"), (None, "refused")]
)
def test_a_failed_download_leaves_nothing_and_gives_a_way_by_hand_that_works(
    publish, tmp_path, capsys, name, reason
):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        publish(name) if name else publish(port=deaf.getsockname()[1])
        assert main(["fetch", "pbc"]) == 1
        said, folder = capsys.readouterr().err, tmp_path / "home" / "pbc"
        assert reason in said
        assert f"{BY_HAND} and put pbc.zip, as it is, into {folder}." in said
        assert not folder.exists()

        folder.mkdir()
        (tmp_path / "pbc.zip").rename(folder / "pbc.zip")
        assert main(["fetch", "pbc"]) == 0
    assert list(data.load("pbc").labels) == ["BA", "IG"]


def test_a_set_on_request_says_where_to_ask_and_where_to_put_it(publish, tmp_path, capsys):
    assert main(["fetch", "all-idb2"]) == 1
    said = capsys.readouterr().err
    assert "unimi.it" in said and str(tmp_path / "home" / "all-idb2") in said
