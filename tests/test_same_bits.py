"""One model file gives the same bytes however, and on whatever, it runs."""

import re
import subprocess

import pytest
from project import ROOT, TARGET, Pocketmt, read_lines

MODELS = {
    "enpt": (("enpt",), ()),
    "enpt-int4": (("enpt", "--weights", "int4"), ("--beam", 2)),
    "t5": (("t5",), ("--to", "de", "--beam", 1)),
    "t5-f16": (("t5", "--weights", "f16"), ("--to", "de", "--beam", 2)),
}


@pytest.fixture(scope="module")
def lines(data):
    return read_lines(data / "flores200/devtest.en")


@pytest.fixture(scope="module")
def kernels(pocketmt):
    """Those that this processor runs, as the refusal of an unknown name lists them."""
    with pytest.raises(RuntimeError) as refusal:
        pocketmt.run("translate", "--kernels", "none")
    return re.search(r"this processor runs (.*)", str(refusal.value))[1].split(", ")


@pytest.mark.parametrize("name", MODELS)
def test_batches_threads_and_kernels(name, pocketmt, model, lines, kernels):
    file, flags = model(*MODELS[name][0]), MODELS[name][1]
    sample = lines[:: {"enpt": 1, "enpt-int4": 4, "t5": 6, "t5-f16": 30}[name]]
    expected = pocketmt.translate(file, sample, *flags, "--threads", 2)
    assert pocketmt.translate(file, sample, *flags, "--threads", 1) == expected
    assert pocketmt.translate(file, sample, *flags, "--batch", 1) == expected
    for choice in kernels:
        step = 25 if choice == "portable" else 1
        found = pocketmt.translate(file, sample[::step], *flags, "--kernels", choice)
        assert found == expected[::step], choice


@pytest.fixture(scope="module")
def arm_example():
    """The runtime's own example for AArch64, which spares cross-compiling the converter."""
    build = [
        "cargo",
        "build",
        "-q",
        "--release",
        "--config",
        ".cargo/aarch64.toml",
        "-p",
        "pocketmt",
    ]
    subprocess.run([*build, "--features", "std", "--example", "translate"], cwd=ROOT, check=True)
    return TARGET / "aarch64-unknown-linux-gnu/release/examples/translate"


@pytest.mark.parametrize("core", ["cortex-a53", "cortex-a76", "max"])
@pytest.mark.parametrize(("name", "count"), [("enpt", 12), ("enpt-int4", 6), ("t5", 1)])
def test_emulated_arm_cores(core, name, count, arm_example, pocketmt, model, lines):
    file, language = model(*MODELS[name][0]), "de" if name == "t5" else "pt"
    emulated = Pocketmt(("qemu-aarch64", "-cpu", core, "-L", "/usr/aarch64-linux-gnu", arm_example))
    found = emulated.run(file, language, text="\n".join(lines[:count]))
    assert found.splitlines() == pocketmt.translate(file, lines[:count], "--to", language)
