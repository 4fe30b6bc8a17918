"""What the second tier shares: the built command, outside data and converted models."""

import functools
import signal
from pathlib import Path

import pytest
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
def model(pocketmt, data, tmp_path_factory):
    """`model("enpt", "--weights", "int4")` converts once, and gives the file."""
    sources = {
        "enpt": data / "firefox-tiny/enpt",
        "pten": data / "firefox-tiny/pten",
        "t5": "google-t5/t5-small",
    }

    @functools.cache
    def convert(name, *flags):
        file = tmp_path_factory.mktemp("model") / f"{Path(name).name}.pmt"
        pocketmt.run("convert", sources.get(name, name), "-o", file, *flags)
        return file

    return convert
