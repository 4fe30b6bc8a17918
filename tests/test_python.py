"""The wheel, installed away from the checkout, beside the command."""

import ast
import importlib
import json
import logging
import multiprocessing
import pickle
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from project import ROOT, Pocketmt, read_lines
from python_package import install_wheel

BUILT_IN = ROOT / "cli/assets/en-de.int8.pmt"
FIXTURES = ROOT / "converter/tests/fixtures"
QUESTION, ANSWER = "Where is the train station?", "Wo ist der Bahnhof?"
MESSY = "  Good morning. I am hungry.\n\n- We have 12 apples 🍏\nhttps://example.org\n"


@pytest.fixture(scope="module")
def python(pocketmt, tmp_path_factory):
    """After `pocketmt`, whose build it reuses."""
    return install_wheel(tmp_path_factory.mktemp("venv"))


@pytest.fixture(scope="module")
def package(python):
    """The installed package, in this process."""
    (packages,) = python.parents[1].glob("lib/*/site-packages")
    sys.path.append(str(packages))
    return importlib.import_module("pocketmt")


@pytest.fixture(scope="module")
def flores(data):
    return read_lines(data / "flores200/devtest.en")[:200]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POCKETMT_CACHE", str(tmp_path / "cache"))


def as_flags(options):
    flags = {f"--{name.strip('_').replace('_', '-')}": value for name, value in options.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]


def test_the_package_and_its_command_give_the_commands_bytes(pocketmt, python, model, flores):
    text = "".join(f"{line}\n" for line in flores)
    expected = pocketmt.run("translate", "-m", model("enpt"), text=text)
    script = """if True:
        import sys, pocketmt
        text = pocketmt.Translator(sys.argv[1]).translate(sys.stdin.buffer.read().decode())
        sys.stdout.buffer.write(text.encode())"""
    assert Pocketmt((python, "-I", "-c", script)).run(model("enpt"), text=text) == expected
    installed = Pocketmt((python.with_name("pocketmt"),))
    assert installed.run("translate", "-m", model("enpt"), text=text) == expected


def test_the_installed_command_fails_and_dies_as_the_built_one_does(python):
    command = [python.with_name("pocketmt"), "translate"]
    failed = subprocess.run([*command, "-m", "no.pmt", "a"], capture_output=True, text=True)
    assert (failed.returncode, failed.stderr[:25]) == (1, "error: cannot open no.pmt")
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as waiting:
        print(QUESTION, file=waiting.stdin, flush=True)
        assert waiting.stdout.readline() == ANSWER + "\n"
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(60) == -signal.SIGINT


@pytest.mark.parametrize(
    "options",
    [{}, {"beam": 3, "threads": 1}, {"no_split": True, "batch": 2}, {"raw": True, "to": "pt"}],
)
def test_lists_streams_and_options_give_the_commands_text(
    pocketmt, package, model, flores, options
):
    lines = flores[:30] if options else flores
    expected = pocketmt.translate(model("enpt"), lines, *as_flags(options))
    translator = package.Translator(model("enpt"), **options)
    assert translator.translate(iter(lines)) == expected
    pieces = list(translator.stream("\n".join(lines)))
    assert "".join(pieces) == "\n".join(expected) and len(pieces) >= len(lines)


def test_every_way_to_name_a_model(pocketmt, package, model):
    assert package.Translator().translate(QUESTION) == ANSWER
    with warnings.catch_warnings(action="ignore"):  # Random weights never finish.
        converted = package.Translator(FIXTURES / "firefox").translate(["the cat", ""])
    assert converted == pocketmt.translate(FIXTURES / "firefox", ["the cat", ""])
    pivot = package.Translator([model("pten"), BUILT_IN])
    expected = pocketmt.translate(model("pten"), ["Estou com fome."], "-m", BUILT_IN)
    assert pivot.translate(["Estou com fome."]) == expected
    assert pivot.languages == [(["pt"], ["en"]), (["en"], ["de"])]
    ((sources, targets),) = package.Translator(FIXTURES / "nllb", from_="en", to="de").languages
    assert sources == targets and {"en", "de"} < set(sources)


def test_a_glossary_is_a_file_or_a_dict(pocketmt, package):
    Path("terms.csv").write_text("train station,Zugstation\r\n", encoding="utf-16")
    (expected,) = pocketmt.translate(BUILT_IN, [QUESTION], "--glossary", "terms.csv")
    assert "Zugstation" in expected
    for glossary in ["terms.csv", {"train station": "Zugstation"}]:
        translator = package.Translator(glossary=glossary)
        assert translator.translate(QUESTION) == expected
        assert pickle.loads(pickle.dumps(translator)).translate(QUESTION) == expected


def test_documents_and_alignments_are_the_commands(pocketmt, package):
    translator, page = package.Translator(), "<p>The <b>red</b> car is mine.</p>"
    expected = pocketmt.run("translate", "--format", "html", page)
    assert translator.translate([page, page], format="html") == [expected] * 2

    def words(details, text_of):
        sides = [(side, text_of(details[side])) for side in ("source", "target")]
        parts = details["segments"] + details["alignments"]
        return [text[slice(*part[side])] for part in parts for side, text in sides]

    line = "🍏 Zoë is tired. The door is green."
    in_bytes = words(json.loads(pocketmt.run("translate", "--json", line)), str.encode)
    assert [word.encode() for word in words(translator.align(line), str)] == in_bytes


@pytest.mark.parametrize(
    "options", [{}, {"beam": 3}, {"temperature": 1.5, "top_k": 20, "top_p": 0.95, "seed": 7}]
)
def test_answers_are_the_commands(pocketmt, package, model, flores, options):
    expected = pocketmt.run("generate", "-m", model("enpt"), *as_flags(options), flores[0])[:-1]
    translator = package.Translator(model("enpt"))
    assert translator.generate([flores[0]] * 2, **options) == [expected] * 2
    pieces = list(translator.generate_stream(flores[0], **options))
    assert "".join(pieces) == expected and len(pieces) > 1 and all(pieces)


def test_the_seed_decides_and_a_cut_answer_warns(package):
    translator = package.Translator(beam=2)
    assert len({translator.generate(QUESTION, temperature=1.5, seed=n) for n in range(20)}) > 1
    with pytest.warns(UserWarning, match="cut short"):
        assert ANSWER.startswith("".join(translator.generate_stream(QUESTION, max_output_tokens=2)))


def test_convert_writes_the_commands_bytes(pocketmt, package):
    options = {"weights": "f16", "max_tokens": 40, "from_": "en", "to": "de", "prefix": "-a b:"}
    pocketmt.run("convert", FIXTURES / "t5", "-o", "command.pmt", *as_flags(options))
    written = package.convert(FIXTURES / "t5", "python.pmt", cache=None, **options)
    assert written.read_bytes() == Path("command.pmt").read_bytes()


def test_errors_have_pythons_types_and_name_keywords(package):
    Path("text.pmt").write_text("no model")
    Path("latin.csv").write_text("door,Tür", encoding="latin1")
    package.Translator(glossary="latin.csv", glossary_encoding="latin1")
    new, translator = package.Translator, package.Translator()
    cases = [
        (lambda: new("no.pmt"), FileNotFoundError, "cannot open no.pmt"),
        (lambda: new(glossary="no.csv"), FileNotFoundError, "cannot read no.csv"),
        (lambda: new(glossary="latin.csv"), ValueError, "`glossary_encoding`"),
        (lambda: new("text.pmt"), package.ModelError, "not a pocketmt model"),
        (lambda: new(BUILT_IN, to="fr"), ValueError, "has en to de.*`to`"),
        (lambda: new([BUILT_IN] * 2), ValueError, "writes de"),
        (lambda: new(to="de"), ValueError, "both languages"),
        (lambda: new(beam=0), ValueError, "beam must be from 1"),
        (lambda: new(threads=-1), ValueError, "'-1' for 'threads'"),
        (lambda: new(raw=True, glossary={"a": "b"}), ValueError, "raw"),
        (lambda: new(5), TypeError, "PathLike"),
        (lambda: new(bean=2), TypeError, "bean"),
        (lambda: translator.translate([QUESTION, None]), TypeError, "None"),
        (lambda: translator.translate("\ud800"), UnicodeError, "surrogate"),
        (lambda: translator.translate("a", format="pdf"), ValueError, "html"),
        (lambda: translator.translate("a", format="srt"), ValueError, "line 1 is in no cue"),
        (lambda: translator.generate("a", beam=2, seed=1), ValueError, "'beam' cannot be used"),
        (lambda: translator.generate("a", top_p=2), ValueError, "top_p must"),
        (lambda: list(translator.generate_stream("a " * 99)), ValueError, "the prompt has"),
        (lambda: package.convert("./nowhere", "a.pmt"), FileNotFoundError, "does not exist"),
        (lambda: package.convert(".", "a.pmt", weights="int3"), ValueError, "'weights'.*int4"),
        (lambda: package.convert(FIXTURES / "annotated", "a.pmt"), ValueError, "`heads` N"),
        (lambda: package.convert("text.pmt", "a.pmt"), package.Error, "converted already"),
    ]
    for call, kind, message in cases:
        with pytest.raises(kind, match=message) as raised:
            call()
        # The runtime's own remedy for a long prompt is the one place that names a flag.
        assert not re.search(r"\n|(?<!greater) --\w", str(raised.value))


def test_other_threads_run_meanwhile_and_ctrl_c_stops_the_work(package, flores):
    translator, shares = package.Translator(), []

    def interrupt():
        while not any(shares):
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        translator.translate(flores * 100, progress=shares.append)
    assert max(shares) < 0.5
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(translator.translate, [QUESTION] * 40)) == {ANSWER}


def test_an_interrupted_conversion_writes_nothing(package, data, caplog, monkeypatch):
    source, logger = data / "firefox-tiny/enpt", logging.getLogger("pocketmt")
    caplog.set_level(logging.INFO, logger.name)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(logger, "filters", [lambda _: signal.raise_signal(signal.SIGINT)])
        package.convert(source, "stopped.pmt")
    # The first would have finished while this one runs.
    package.convert(source, "finished.pmt")
    assert [file.name for file in Path().glob("*.pmt")] == ["finished.pmt"]
    assert "quantizing" in caplog.messages


def test_spawned_workers_map_the_same_file(package, monkeypatch):
    file = Path(shutil.copy(BUILT_IN, "model.pmt")).resolve()
    translator = package.Translator("model.pmt", beam=2, threads=1)
    assert len(pickle.dumps(translator)) < 1000
    monkeypatch.chdir("/")
    with multiprocessing.get_context("spawn").Pool(2, id, [translator]) as workers:
        texts = [MESSY, QUESTION] * 2
        assert workers.map(translator.translate, texts) == translator.translate(texts)
        assert str(file) in workers.apply(Path("/proc/self/maps").read_text)


def test_a_fork_translates_and_refuses_a_conversion_that_would_hang(package):
    package.convert(FIXTURES / "t5", "a.pmt")
    fork, inherited = multiprocessing.get_context("fork"), package.Translator()
    assert inherited.translate([QUESTION] * 200) == [ANSWER] * 200
    answers = fork.Queue()
    fork.Process(target=lambda: answers.put(inherited.translate([QUESTION] * 200))).start()
    assert answers.get(timeout=60) == [ANSWER] * 200
    with fork.Pool(1) as worker, pytest.raises(package.Error, match="spawn"):
        worker.apply_async(package.convert, [FIXTURES / "t5", "b.pmt"]).get(60)


def test_the_stubs_match_the_module_and_the_flags(pocketmt, package):
    folder = Path(package.__file__).parent
    stubtest = [sys.executable, "-m", "mypy.stubtest", "pocketmt"]
    subprocess.run(stubtest, cwd=folder.parent, check=True)

    classes = ast.parse((folder / "_native.pyi").read_text()).body
    fields = {node.name: node.body for node in classes if isinstance(node, ast.ClassDef)}
    files = "help model input output encoding stats"
    for command, options, others in [
        ("convert", "_ConvertOptions", files),
        ("translate", "_TranslatorOptions", f"{files} glossary format json"),
        ("generate", "_AnswerOptions", f"{files} lines from to full-vocab kernels"),
    ]:
        flags = re.findall(r"^  (?:-\w,|   ) --([\w-]+)", pocketmt.run(command, "-h"), re.M)
        typed = as_flags({field.target.id: True for field in fields[options]})
        assert {flag[2:] for flag in typed} == set(flags) - set(others.split())
