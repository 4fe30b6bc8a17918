"""The firmware in QEMU gives the bytes that the laptop gives."""

from project import read_lines


def test_tiny11_on_the_m55(pocketmt, model, data):
    lines = read_lines(data / "flores200/devtest.en")[:3]
    text, file = "\n".join(lines) + "\n", model("enpt")
    on_board = pocketmt.run("emulate", "--board", "mps3-an547", "-m", file, text=text)
    assert on_board == pocketmt.run("translate", "-m", file, text=text)
