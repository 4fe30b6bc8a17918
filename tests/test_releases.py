"""What a release ships works away from the checkout: crates, static commands and C libraries."""

import functools
import json
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from project import ROOT, TARGET, Pocketmt, read_lines

# Apart from the workspace's own builds, whose command these must not replace.
INSTALLS = TARGET / "installs"
CRATES_IO_LIMIT = 10_000_000


def output(*command, cwd=ROOT):
    return subprocess.check_output([*map(str, command)], cwd=cwd, text=True)


def package(*flags):
    """The archive of each crate that is published."""
    members = json.loads(output("cargo", "metadata", "--no-deps", "--format-version=1"))["packages"]
    crates = {crate["name"]: crate["version"] for crate in members if crate["publish"] is None}
    choice = [f"--package={name}" for name in crates]
    output("cargo", "package", "--allow-dirty", "--target-dir", INSTALLS, *choice, *flags)
    return {name: INSTALLS / f"package/{name}-{crates[name]}.crate" for name in crates}


def unpack(archive, folder):
    shutil.unpack_archive(archive, folder, "gztar")
    return folder / re.sub(r"\.(crate|tar\.gz)$", "", Path(archive).name)


def assert_translates(command):
    found = output(command, "translate", "Where is the train station?", cwd=command.parent)
    assert found == "Wo ist der Bahnhof?\n"


def test_each_crate_is_small_and_has_its_licences():
    archives = package("--no-verify")
    assert {"pocketmt", "pocketmt-cli", "pocketmt-converter"} <= set(archives)
    for archive in archives.values():
        assert archive.stat().st_size < CRATES_IO_LIMIT
        with tarfile.open(archive) as files:
            for name in ("LICENSE-APACHE", "LICENSE-MIT", "README.md"):
                found = files.extractfile(f"{archive.stem}/{name}").read()
                assert found == (ROOT / name).read_bytes()


@pytest.mark.long
def test_the_packaged_crates_translate(tmp_path):
    folders = {name: unpack(archive, tmp_path) for name, archive in package().items()}
    command = folders.pop("pocketmt-cli")
    patches = [f"--config=patch.crates-io.{name}.path='{path}'" for name, path in folders.items()]
    output("cargo", "build", "--release", "--target-dir", INSTALLS, *patches, cwd=command)
    assert_translates(Path(shutil.copy(INSTALLS / "release/pocketmt", tmp_path)))


@pytest.mark.long
def test_cargo_install_from_git_translates(tmp_path):
    source = ["--git", ROOT.as_uri(), "--rev", output("git", "rev-parse", "HEAD").strip()]
    places = ["--root", tmp_path, "--target-dir", INSTALLS]
    output("cargo", "install", "--locked", *source, *places, "pocketmt-cli", cwd=tmp_path)
    assert_translates(tmp_path / "bin/pocketmt")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """`release("command", TARGET)` builds that archive once, and gives its unpacked folder."""
    folder = tmp_path_factory.mktemp("release")

    @functools.cache
    def build(*arguments):
        archive = output(sys.executable, ".ci/release.py", *arguments, "--out", folder)
        return unpack(archive.strip(), folder)

    return build


AARCH64, ARMV7 = "aarch64-unknown-linux-musl", "armv7-unknown-linux-musleabihf"
EMULATORS = {
    "pi-3": (AARCH64, "qemu-aarch64", "-cpu", "cortex-a53"),
    "pi-5-with-16k-pages": (AARCH64, "qemu-aarch64", "-cpu", "cortex-a76", "-p", "16384"),
    "pi-2": (ARMV7, "qemu-arm", "-cpu", "cortex-a7"),
}


@pytest.mark.long
@pytest.mark.parametrize("board", EMULATORS)
def test_a_static_command_equals_the_laptop(board, release, pocketmt, model, data, tmp_path):
    target, *emulator = EMULATORS[board]
    file = release("command", target) / "pocketmt"
    assert "INTERP" not in output("readelf", "--program-headers", file)
    emulated, lines = Pocketmt((*emulator, file)), read_lines(data / "flores200/devtest.en")[:20]
    flags = ("--threads", 2, "--batch", 4)
    assert emulated.translate(model("enpt"), lines, *flags) == pocketmt.translate(
        model("enpt"), lines
    )

    converted = tmp_path / "model.pmt"
    emulated.run("convert", ROOT / "converter/tests/fixtures/t5", "-o", converted)
    sampling = ("generate", "-m", converted, "--seed", 1, "Good morning.")
    assert emulated.run(*sampling) == pocketmt.run(*sampling)


def symbols(library, *flags):
    """Without the underscore that Apple puts before each."""
    listed = output("llvm-nm-22", "--extern-only", "--no-llvm-bc", "-j", "--quiet", *flags, library)
    return {name.removeprefix("_") for name in listed.split()}


@pytest.mark.long
@pytest.mark.parametrize(
    ("target", "detection"),
    [("aarch64-linux-android", "getauxval"), ("aarch64-apple-ios", "sysctlbyname")],
)
def test_a_phones_library_is_whole_and_has_every_kernel(target, detection, release, tmp_path):
    folder = release("library", target)
    library = folder / "lib/libpocketmt.a"
    declared = re.findall(r"(pocketmt_\w+)\(", (folder / "include/pocketmt.h").read_text())
    assert set(declared) <= symbols(library, "--defined-only")

    output("llvm-ar-22", "x", library, cwd=tmp_path)
    ours = [*tmp_path.glob("pocketmt*.o"), *tmp_path.glob("cpufeatures*.o")]
    assert any(detection in symbols(file, "--undefined-only") for file in ours)
    code = output("llvm-objdump-22", "-d", "--mattr=+dotprod,+i8mm", *ours)
    assert all(re.search(rf"\t{name}\b", code) for name in ("smull", "sdot", "smmla"))


@pytest.mark.long
def test_androids_shared_library_is_aligned_to_16k_pages(tmp_path):
    """GNU's linker and C library stand in for the NDK's, so the result is only good for reading."""
    for name in ("log", "unwind"):
        output("ar", "rc", tmp_path / f"lib{name}.a")
    build = [
        "-p",
        "pocketmt-c",
        "--release",
        "--target=aarch64-linux-android",
        "--crate-type=cdylib",
    ]
    output("cargo", "rustc", *build, "--", "-Clinker=aarch64-linux-gnu-gcc", f"-L{tmp_path}")
    headers = output("readelf", "-Wld", TARGET / "aarch64-linux-android/release/libpocketmt.so")
    assert set(re.findall(r"^ +LOAD .* (\w+)$", headers, re.MULTILINE)) == {"0x4000"}
    assert "soname: [libpocketmt.so]" in headers


@pytest.mark.long
@pytest.mark.parametrize(
    "target", ["thumbv6m-none-eabi", "thumbv8m.main-none-eabihf", "riscv32imc-unknown-none-elf"]
)
def test_a_microcontrollers_library_has_no_allocator(target, release):
    names = symbols(release("library", target) / "lib/libpocketmt.a")
    assert "pocketmt_translate" in names
    assert not [name for name in names if "alloc" in name]


@pytest.mark.long
def test_the_firmware_archive_has_the_commands_images(release, pocketmt, tmp_path):
    for board, name in [("pico2", "pico2.uf2"), ("stm32f4", "stm32f4.hex")]:
        pocketmt.run("image", "--board", board, "-o", tmp_path / name)
        assert (release("firmware") / name).read_bytes() == (tmp_path / name).read_bytes()
