"""However a build is disturbed, the next one gives the results of an undisturbed one."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest
from distributed import LocalCluster
from tiny_book import MARROWBOOK, TRIALS, answer, wait_for, write_chapter

from helpers.book.build import build
from helpers.errors import UserError
from helpers.trials import cluster

SETTINGS = {"epochs": "12", "rate": "0.2"}
COMMAND = [*MARROWBOOK, "build", "--only", "1", "-p", "epochs", "12", "-p", "rate", "0.2"]


@pytest.fixture
def expected(book, monkeypatch):
    """The answer of an undisturbed build, which leaves nothing behind."""
    monkeypatch.setattr("helpers.book.site.render", lambda *_: None)
    write_chapter(book, "01-a", TRIALS)
    build(book, only=["1"], overrides=SETTINGS)
    undisturbed = answer(book)
    for path in [*book.glob("book/*.ipynb"), *book.glob("cache/worker-*")]:
        path.unlink()
    shutil.rmtree(book / "cache/trials")
    return undisturbed


def rebuilt(book):
    subprocess.run(COMMAND, check=True)
    assert answer(book).strip() in (book / "_build/html/book/01-a.html").read_text()
    return answer(book)


def test_a_build_killed_at_random_moments(book, expected):
    rng = random.Random(0)
    for finished in (0, 2, 7, 16):
        with psutil.Popen(COMMAND) as run:
            wait_for(lambda n=finished: len(list(book.glob("cache/trials/*.pickle"))) >= n)
            time.sleep(rng.uniform(0, 0.6))
            for process in [run, *run.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
    assert rebuilt(book) == expected


def test_a_build_that_runs_out_of_room(book, expected):
    def little_room():  # a write past this size fails half done, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    done = subprocess.run(COMMAND, preexec_fn=little_room, capture_output=True, text=True)
    assert done.returncode == 1 and "File too large" in done.stderr
    assert "Traceback" not in done.stderr
    assert rebuilt(book) == expected


def test_two_builds_at_once(book, expected):
    runs = [subprocess.Popen(COMMAND, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    said = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert "Waiting for another build" in said and said.count("running") == 1
    assert answer(book) == expected


def test_a_dask_cluster_gives_the_local_results_with_a_worker_killed(book, expected, monkeypatch):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as local:
        workers = {nanny.pid for nanny in local.workers.values()}
        with subprocess.Popen([*COMMAND, "--scheduler", local.scheduler_address]) as run:
            victim = int(wait_for(lambda: list(book.glob("cache/worker-*")))[0].name[7:])
            assert victim in workers
            os.kill(victim, signal.SIGKILL)
            assert len(list(book.glob("cache/trials/*.pickle"))) < 16
        assert run.returncode == 0 and answer(book) == expected

        monkeypatch.setattr(cluster, "code_version", lambda: "the digest of another version")
        with pytest.raises(UserError, match="other code"):
            list(cluster.run(local.scheduler_address, abs, [(-1,)]))
