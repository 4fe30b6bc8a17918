"""The Cortex-M kernels in QEMU: the portable kernels' bits, in few enough instructions.

`tests/cortex_m` is the program that runs there. `pytest -s` prints its counts.
"""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from project import ROOT, read_lines

PROGRAM = ROOT / "tests/cortex_m"
FIXTURES = ROOT / "converter/tests/fixtures"
TINY11 = ("enpt", "--weights", "int4", "--max-tokens", "64")
MACS = 256 * 256


@dataclass(frozen=True)
class Chip:
    features: str
    triple: str
    board: str
    # The addresses are those of the board's linker script.
    model_address: int
    text_address: int
    target: str

    def build(self):
        command = ["cargo", "build", "--quiet", "--release", "--message-format=json"]
        command += ["--target", self.triple, "--features", self.features]
        output = subprocess.check_output(command, cwd=PROGRAM, text=True)
        built = [json.loads(line).get("executable") for line in output.splitlines()]
        return Path(next(filter(None, built))).read_bytes()


M4 = ("thumbv7em-none-eabihf", "mps2-an386", 0x2100_0000, 0x2020_0000)
M55 = ("thumbv8m.main-none-eabihf", "mps3-an547", 0x6000_0000, 0x2120_0000)
CHIPS = {
    "portable": Chip("", *M4, "any"),
    "dsp": Chip("dsp", *M4, "cortex-m4"),
    "helium": Chip("helium", *M55, "cortex-m55"),
}


@pytest.fixture(scope="module")
def emulate(tmp_path_factory):
    """Runs the program with some kernels. Gives its figures by name, and its translations."""
    folder = tmp_path_factory.mktemp("cortex_m")
    for name, chip in CHIPS.items():
        (folder / name).write_bytes(chip.build())

    def run(name, model=None, lines=(), beam=1, rows=32):
        chip = CHIPS[name]
        command = ["qemu-system-arm", "-M", chip.board, "-kernel", folder / name, "-semihosting"]
        command += ["-icount", "shift=0", "-display", "none", "-serial", "null"]
        if model:
            text = folder / "text"
            text.write_text("\n".join([f"{beam} {rows}", *lines]), encoding="utf-8")
            for file, address in [(model, chip.model_address), (text, chip.text_address)]:
                command += ["-device", f"loader,file={file},addr={address:#x},force-raw=on"]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        pairs = [line.split(" ", 1) for line in done.stdout.removesuffix("\n").split("\n")]
        figures = {key: int(value) for key, value in pairs if key != "text"}
        return figures, [value for key, value in pairs if key == "text"]

    return run


@pytest.fixture(scope="module")
def products(emulate):
    return {name: emulate(name)[0] for name in CHIPS}


def assert_holds(what, found, recorded, target):
    """Counts are exact, so one that moves by 3% is a change to look at, and then to record."""
    print(f"{what}: {found:.4g}")
    assert found <= target
    assert found == pytest.approx(recorded, rel=0.03)


@pytest.mark.parametrize("name", ["dsp", "helium"])
def test_products_equal_the_portable_ones(products, name):
    expected = {key: value for key, value in products["portable"].items() if "digest" in key}
    assert len(set(expected.values())) > 250
    assert {key: products[name][key] for key in expected} == expected


@pytest.mark.parametrize(
    ("name", "case", "recorded", "target"),
    [
        ("dsp", "int8x1", 0.997, 1.0),
        ("dsp", "int8x16", 0.798, 0.85),
        ("dsp", "int4x1", 1.346, 1.5),
        ("dsp", "int4x16", 0.845, 1.5),
        ("helium", "int8x1", 0.169, 0.17),
        ("helium", "int8x16", 0.147, 0.17),
        ("helium", "int4x1", 0.225, 0.25),
        ("helium", "int4x16", 0.167, 0.25),
    ],
)
def test_instructions_per_mac(products, name, case, recorded, target):
    rows = int(case.split("x")[1])
    assert_holds(f"{name} {case}", products[name][case] / (rows * MACS), recorded, target)


@pytest.mark.parametrize(
    ("fixture", "flags", "beam", "rows"),
    [
        ("t5-gated", ("--weights", "f16"), 2, 6),
        ("opus-mt", ("--weights", "int8"), 4, 32),
        ("firefox", ("--weights", "int4", "--cache", "f32"), 3, 5),
    ],
)
def test_every_logit_equals_the_portable_one(emulate, model, fixture, flags, beam, rows):
    expected = json.loads((FIXTURES / fixture / "expected.json").read_text(encoding="utf-8"))
    source = FIXTURES / fixture / expected["checkpoint"]
    lines = [case["text"] for case in expected["cases"]]
    results = []
    for name, chip in CHIPS.items():
        file = model(source, *flags, "--max-output-tokens", "20", "--target", chip.target)
        figures, texts = emulate(name, file, lines, beam, rows)
        results.append((figures["digest"], texts))
    assert results[0][0] != 0 and results.count(results[0]) == len(CHIPS)


def test_tiny11_is_exact_and_within_its_budgets(emulate, pocketmt, model, data):
    lines = read_lines(data / "flores200/dev.en")[:4]
    # A Cortex-M4 reads int4 in the standard layout.
    files = {"dsp": model(*TINY11), "helium": model(*TINY11, "--target", "cortex-m55")}
    expected = pocketmt.translate(files["dsp"], lines, "--raw", "--beam", 1)
    for name, recorded, target in [("dsp", 13.89, 16), ("helium", 3.10, 3.3)]:
        figures, texts = emulate(name, files[name], lines)
        assert texts == expected
        millions = figures["instructions"] / figures["tokens"] / 1e6
        assert_holds(f"{name}, million instructions a token", millions, recorded, target)
        ram = (figures["buffer"] + figures["stack"]) / 1000
        assert_holds(f"{name}, KB of RAM", ram, 381, 400)

    runs = [emulate(name, files.get(name, files["dsp"]), ["Hello."]) for name in CHIPS]
    assert len({figures["digest"] for figures, _ in runs}) == 1
