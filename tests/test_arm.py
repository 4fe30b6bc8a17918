"""The AArch64 kernels: their results on emulated cores, and their loops in a static model."""

import os
import subprocess

import arm_loops
import pytest
from arm_loops import Instruction

# The most that a core with two 128-bit pipes can multiply in a cycle.
SDOT_PEAK, SMMLA_PEAK = 32, 64


@pytest.mark.parametrize(
    ("core", "available"),
    [
        ("cortex-a53", ["neon", "portable"]),
        ("cortex-a76", ["sdot", "neon", "portable"]),
        ("max", ["smmla", "sdot", "neon", "portable"]),
    ],
)
def test_the_runtime_passes_its_tests_with_the_kernels_of(core, available):
    cargo = ["cargo", "test", "-p", "pocketmt", "--lib", *arm_loops.CROSS, "--", "--show-output"]
    environment = os.environ | {"QEMU_CPU": core}
    run = subprocess.run(cargo, cwd=arm_loops.ROOT, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert f"picked {available[0]} from {', '.join(available)}\n" in run.stdout


@pytest.fixture(scope="module")
def functions():
    return arm_loops.disassemble(arm_loops.build())


@pytest.fixture(scope="module")
def tiles(functions):
    return arm_loops.tile_loops(functions)


@pytest.mark.parametrize(
    ("kernels", "weights", "height", "core", "least"),
    [
        # The targets.
        ("neon", "int8", max, "cortex-a53", 4.5),
        ("neon", "int8", max, "cortex-a72", 6.8),
        ("sdot", "int8", max, "cortex-a76", 0.85 * SDOT_PEAK),
        ("sdot", "int8", max, "neoverse-n1", 0.85 * SDOT_PEAK),
        ("smmla", "int8", max, "cortex-a710", 0.85 * SMMLA_PEAK),
        ("smmla", "int8", max, "neoverse-n2", 0.85 * SMMLA_PEAK),
        # About a tenth below the figures in docs/arm.md, to catch a loop that goes bad.
        ("neon", "int8", min, "cortex-a53", 2.9),
        ("neon", "int4", min, "cortex-a53", 2.3),
        ("neon", "int4", max, "cortex-a53", 3.3),
        ("sdot", "int8", min, "neoverse-n1", 13.9),
        ("sdot", "int4", min, "neoverse-n1", 8.6),
        ("sdot", "int4", max, "neoverse-n1", 18.5),
        ("smmla", "int8", min, "neoverse-n2", 28),
        ("smmla", "int4", min, "neoverse-n2", 10),
        ("smmla", "int4", max, "neoverse-n2", 36),
        ("neon", "f16", max, "neoverse-n2", 2.6),
    ],
)
def test_modelled_macs_a_cycle(tiles, kernels, weights, height, core, least):
    tile = height(tile for tile in tiles if (tile.kernels, tile.weights) == (kernels, weights))
    assert arm_loops.macs_per_cycle(tiles[tile], core) >= least, tile


def test_no_float_loop_is_scalar(functions):
    for multiplier in arm_loops.MULTIPLIERS:
        for operation in ["linear", "normalize", "attend", "activate", "rescore", "log_sum_exp"]:
            parts = [f"{multiplier} as ", f"::{operation}::"]
            found = [code for name, code in functions.items() if all(p in name for p in parts)]
            assert any(map(arm_loops.inner_loops, found)), parts
    assert [fault for item in functions.items() for fault in arm_loops.faults(*item)] == []


@pytest.mark.parametrize(
    ("body", "callee", "fault"),
    [
        (["ldr s0, [x0]", "fmul s0, s0, s1"], None, "scalar loop"),
        (["fcvt s0, h0"] * 16 + ["fmul v0.4s, v0.4s, v1.4s"] * 20, None, "scalar loop"),
        (["mov v0.s[1], w1"] * 16 + ["fmul v0.4s, v0.4s, v1.4s"], None, "scalar loop"),
        (["bl 0"], "core::core_arch::aarch64::neon::generated::vcvt_f32_f16", "calls core"),
    ],
)
def test_the_check_finds(body, callee, fault):
    code = [
        Instruction(4 * place, text, callee=callee) for place, text in enumerate(["nop", *body])
    ]
    code.append(Instruction(4 * len(code), "b.ne .", target=4))
    (found,) = arm_loops.faults("<Smull as Multiplier>::run", code)
    assert fault in found
