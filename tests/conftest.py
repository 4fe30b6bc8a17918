"""What the second tier shares: the built command, outside data and converted models."""

import hashlib
import signal
from pathlib import Path

import pytest
from filelock import FileLock
from project import Pocketmt, data_folder

# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    return data_folder()


@pytest.fixture(scope="session")
def pocketmt():
    return Pocketmt.build()


@pytest.fixture(scope="session")
def model(pocketmt, data, tmp_path_factory, worker_id):
    """`model("enpt", "--weights", "int4")` converts once, and gives the file."""
    sources = {
        "enpt": data / "firefox-tiny/enpt",
        "pten": data / "firefox-tiny/pten",
        "t5": "google-t5/t5-small",
    }
    # Parallel workers each have a folder inside that of the run.
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def convert(name, *flags):
        folder = shared / hashlib.sha256(repr((name, flags)).encode()).hexdigest()[:16]
        file = folder / f"{Path(name).name}.pmt"
        with FileLock(folder.with_suffix(".lock")):
            if not file.exists():
                folder.mkdir(exist_ok=True)
                pocketmt.run("convert", sources.get(name, name), "-o", file, *flags)
        return file

    return convert
