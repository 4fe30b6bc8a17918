"""Whatever befalls a command, nothing is lost or corrupted, and the next run works."""

import hashlib
import json
import os
import select
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import PIPE

import pytest
from project import ROOT

FIXTURES = ROOT / "converter/tests/fixtures"
SIGNALS = [signal.SIGINT, signal.SIGKILL]
# A file may not grow past 8 KiB. A write beyond that fails, as on a full disk, or else kills.
FULL_DISK, KILLED_WHILE_WRITING = "trap '' XFSZ; ulimit -f 8", "ulimit -c 0 -f 8"
FROM_HUB = ("translate", "-m", "owner/model", "--to", "de", "the sea")


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """An empty folder to work in, with caches of its own and no network."""
    monkeypatch.chdir(tmp_path)
    for name in ("POCKETMT_CACHE", "HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return tmp_path


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("stop", SIGNALS)
def test_a_translation_is_stopped(pocketmt, desk, stop):
    (desk / "out.txt").write_text("precious")
    before = contents(desk)
    with pocketmt.start("translate", "-o", "out.txt", stdin=PIPE) as running:
        # This is more than a pipe holds, so most of it has been translated when the write ends.
        running.stdin.write(b"Hello.\n" + b"\n" * 2_000_000)
        running.stdin.flush()
        running.send_signal(stop)
        assert running.wait() == -stop
    assert contents(desk) == before
    pocketmt.run("translate", "-o", "out.txt", "Where is the train station?")
    assert (desk / "out.txt").read_text() == "Wo ist der Bahnhof?\n"


@pytest.mark.parametrize(
    "command",
    [
        ("convert", FIXTURES / "firefox", "-o", "old.pmt"),
        ("translate", "Hello." + "\n" * 9000, "-o", "old.txt"),
        ("image", "--board", "pico2", "-o", "old.uf2"),
    ],
    ids=lambda command: command[0],
)
def test_the_disk_fills_or_the_writer_is_killed(pocketmt, desk, command):
    output = desk / command[-1]
    output.write_text("precious")
    assert "cannot write" in pocketmt.after(FULL_DISK).attempt(*command).stderr.decode()
    assert pocketmt.after(KILLED_WHILE_WRITING).attempt(*command).returncode == -signal.SIGXFSZ
    assert contents(desk) == {output: b"precious"}
    pocketmt.run(*command)
    assert output.stat().st_size > 8192


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_qemu_ends_with_the_command(pocketmt, stop):
    with pocketmt.start("emulate", "--board", "netduinoplus2", stdin=PIPE, stdout=PIPE) as running:
        running.stdin.write(b"Hello.\n")
        running.stdin.flush()
        assert running.stdout.readline()
        children = Path(f"/proc/{running.pid}/task/{running.pid}/children")
        qemu = os.pidfd_open(int(children.read_text()))
        running.send_signal(stop)
    ended, _, _ = select.select([qemu], [], [], 30)
    if not ended:
        signal.pidfd_send_signal(qemu, signal.SIGKILL)
    assert ended


def test_standard_output_is_full_or_closed(pocketmt):
    assert "No space left" in pocketmt.after("exec >/dev/full").refusal("translate", "Hello.")
    endless = pocketmt.after("exec < <(yes '')")
    with endless.start("translate", stdout=PIPE, stderr=PIPE) as running:
        running.stdout.readline()
        running.stdout.close()
        assert (running.wait(), running.stderr.read()) == (0, b"")


def test_the_output_is_an_input(pocketmt, desk):
    (desk / "in.txt").write_text("Hello.\n")
    (desk / "link.txt").symlink_to("in.txt")
    (desk / "twin.txt").hardlink_to("in.txt")
    before = contents(desk)
    for redirection, arguments in [
        (":", "-i in.txt -o in.txt"),
        (":", "-i in.txt -o link.txt"),
        (":", "-i twin.txt -o in.txt"),
        (":", "--glossary in.txt -o in.txt Hello."),
        ("exec <in.txt", "-o in.txt"),
        ("exec >>in.txt", "-i in.txt"),
    ]:
        refusal = pocketmt.after(f"ulimit -f 999; {redirection}").refusal
        assert "would be lost" in refusal("translate", *arguments.split()), arguments
    appending = pocketmt.after("ulimit -f 999; exec >>in.txt")
    for command in ["emulate --board netduinoplus2", f"generate --lines -m {FIXTURES / 't5'}"]:
        assert "would be lost" in appending.refusal(*command.split(), "-i", "in.txt"), command
    assert contents(desk) == before


def test_a_model_is_converted_over_one_that_is_mapped(pocketmt):
    translate = ("translate", "-m", "model.pmt", "--raw")
    pocketmt.run("convert", FIXTURES / "firefox", "-o", "model.pmt")
    old = pocketmt.run(*translate, "the sea")
    with pocketmt.start(*translate, stdin=PIPE, stdout=PIPE, bufsize=0) as running:
        running.stdin.write(b"the sea\n")
        assert running.stdout.readline().decode() == old
        pocketmt.run("convert", FIXTURES / "marian-untied", "-o", "model.pmt")
        assert running.communicate(b"the sea\n")[0].decode() == old
    assert pocketmt.run(*translate, "the sea") != old


class Hub(BaseHTTPRequestHandler):
    """Serves the T5 fixture under any name. The server's `midway` says whether weights go on."""

    FILES = {file.name: file.read_bytes() for file in (FIXTURES / "t5").iterdir()}

    def do_GET(self):
        name = self.path.rsplit("/", 1)[1]
        self.server.asked.append(name)
        siblings = [
            {
                "rfilename": name,
                "size": len(body),
                "lfs": {"sha256": hashlib.sha256(body).hexdigest()},
            }
            for name, body in self.FILES.items()
        ]
        body = self.FILES.get(name) or json.dumps({"sha": "0" * 40, "siblings": siblings}).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        if name != "model.safetensors" or self.server.midway():
            self.wfile.write(body[len(body) // 2 :])


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.midway = [], lambda: True
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def expected(pocketmt, model):
    return pocketmt.run("translate", "-m", model(FIXTURES / "t5"), *FROM_HUB[3:])


@pytest.mark.parametrize("stop", SIGNALS)
def test_a_download_is_stopped(pocketmt, hub, expected, stop):
    reached = threading.Barrier(2, timeout=120)
    hub.midway = lambda: (reached.wait(), reached.wait(), False)[-1]
    with pocketmt.start(*FROM_HUB) as running:
        reached.wait()
        running.send_signal(stop)
    reached.wait()
    assert running.returncode == -stop
    hub.midway = lambda: True
    assert pocketmt.run(*FROM_HUB) == expected


def test_a_download_breaks_or_fills_the_disk(pocketmt, hub, desk, expected):
    hub.midway = lambda: False
    assert b"try again" in pocketmt.attempt(*FROM_HUB).stderr
    hub.midway = lambda: True
    assert b"make room" in pocketmt.after(FULL_DISK).attempt(*FROM_HUB).stderr
    assert not [*desk.rglob("*.safetensors"), *desk.rglob("*.incomplete")]
    assert pocketmt.run(*FROM_HUB) == expected


def test_a_cached_model_is_damaged(pocketmt, hub, desk, expected):
    pocketmt.run(*FROM_HUB)
    (cached,) = desk.rglob("*.pmt")
    cached.write_bytes(cached.read_bytes()[:9999])
    assert pocketmt.run(*FROM_HUB) == expected


def test_four_processes_fill_one_cache(pocketmt, hub, expected):
    racers = [pocketmt.start(*FROM_HUB, stdout=PIPE) for _ in range(4)]
    assert [racer.communicate()[0].decode() for racer in racers] == [expected] * 4
    assert hub.asked.count("model.safetensors") == 1
    hub.asked.clear()
    again = pocketmt.attempt(*FROM_HUB)
    assert (again.stdout.decode(), hub.asked) == (expected, [])
    assert b"converting" not in again.stderr
