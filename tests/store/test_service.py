"""The store behind a web server, with the docs' own example."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from faceveil import Store
from faceveil.store.pin import PinHash
from faceveil.store.preset import load_preset
from store.stores import FACES, QUICK_PIN, small_system
from support import code_blocks, encoded, faceveil, needs_sface

THREADS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from faceveil import Store
store = Store(sys.argv[1])
assert all(ThreadPoolExecutor(8).map(lambda n: store.verify(str(n % 4), f"{n % 4}.npy", pin="493817"), range(8)))
assert all(ThreadPoolExecutor(8).map(lambda n: store.verify("0", "0.npy", pin="493817"), range(8)))
"""


@contextmanager
def example():
    """Yield what the example defines, for people.db in the current folder."""
    (code,) = code_blocks("docs/store.md")
    exec(code, defined := {})
    with defined["store"]:
        yield defined


def test_threads_in_several_processes_verify_with_pins(tmp_path):
    with Store.create(tmp_path / "s.db", small_system(pin=PinHash(kibibytes=2**14))) as store:
        for person in range(4):
            store.enroll(str(person), FACES[person, :5], pin="493817")
            np.save(tmp_path / f"{person}.npy", FACES[person, 5])
    processes = [subprocess.Popen([sys.executable, "-c", THREADS, "s.db"], cwd=tmp_path) for _ in range(2)]
    try:
        assert [process.wait(120) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()


def test_the_example_answers_alike_whether_or_not_a_name_is_enrolled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Store.create("people.db", small_system(pin=QUICK_PIN), free_attempts=2) as store:
        store.enroll("ann", FACES[0, :5], pin="493817")
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    with example() as defined:
        assert defined["log_in"]("ann", FACES[0, 5], "493817") == "welcome"
        tries = [(FACES[1, 5], "493817")] * 4 + [(np.zeros(64), "493817"), (FACES[1, 5], None)]
        for sample, pin in tries:
            assert defined["log_in"]("ann", sample, pin) == defined["log_in"]("nobody", sample, pin)
        assert "had to wait" in [event.outcome for event in defined["store"].events()]
    assert len(pauses) == 10


@pytest.mark.slow
@needs_sface
def test_eight_threads_verify_with_pins_for_a_minute_during_backups_rotations_and_restores(tmp_path, monkeypatch, orl):
    monkeypatch.chdir(tmp_path)
    with Store.create("people.db", replace(load_preset().system, pin=PinHash())) as store:
        for person in range(8):
            store.enroll(str(person), list(orl.values[10 * person :][:5]), pin=f"49381{person}")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            upload = self.rfile.read(int(self.headers["Content-Length"]))
            answer = defined["log_in"](self.path[1:], upload, f"49381{self.path[1:]}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer.encode())

        def log_message(self, *_):
            pass

    def visit(person):
        answers = []
        photo = encoded(orl.values[10 * person])
        while time.monotonic() < end:
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{server.server_port}/{person}", photo) as reply:
                answers.append(reply.read())
        return answers

    with example() as defined, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, ThreadPoolExecutor(8) as pool:
        Thread(target=server.serve_forever, daemon=True).start()
        end = time.monotonic() + 60
        rounds = 0
        visits = pool.map(visit, range(8))
        while time.monotonic() < end:
            rounds += 1
            faceveil("backup", "people.db", f"{rounds}.db")
            faceveil("rotate-key", "people.db")
            faceveil("restore", "people.db", f"{rounds}.db")
        answers = [answer for each in visits for answer in each]
        server.shutdown()
        outcomes = [event.outcome for event in defined["store"].events() if event.event == "verification"]
    print(f"{len(answers)} verifications during {rounds} backups, rotations and restores")
    assert set(answers) == {b"welcome"}
    assert outcomes == ["accepted"] * len(answers)
