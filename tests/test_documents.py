"""Documents, pivoting, JSON and progress with real models, read back by outside parsers."""

import contextlib
import functools
import gzip
import http.server
import json
import os
import pty
import re
import subprocess
import threading

import html5lib
import pytest
import srt
import webvtt
from markdown_it import MarkdownIt
from project import ROOT, read_lines

SUBTITLES = [
    "TOS-de.srt",
    "TOS-en.srt",
    "TOS-es.bom-added.srt",
    "TOS-es.srt",
    "TOS-fr-Goofy.srt",
    "TOS-no.srt",
    "TOS-ru.srt",
    "sintel_en.srt",
    "elephantsdream.captions.ar.vtt",
    "elephantsdream.captions.en.vtt",
    "elephantsdream.captions.ja.vtt",
    "elephantsdream.descriptions.en.vtt",
]


@pytest.fixture
def translate(pocketmt, model):
    def run(*flags, name="enpt", text=""):
        return pocketmt.run("translate", "-m", model(name), "--beam", 1, *flags, text=text)

    return run


def cues(text, suffix):
    """Each cue's name and times, and each cue's text."""
    if suffix == ".srt":
        found = [((cue.index, cue.start, cue.end), cue.content) for cue in srt.parse(text)]
    else:
        found = [((c.identifier, c.start, c.end), c.text) for c in webvtt.from_string(text)]
    return zip(*found, strict=True)


@pytest.mark.parametrize("name", SUBTITLES)
def test_subtitles_keep_their_cues_and_timings(translate, data, name):
    path = data / "subtitles" / name
    source = path.read_text(encoding="utf-16" if name == "TOS-no.srt" else "utf-8-sig")
    frames, texts = cues(source, path.suffix)
    new_frames, new_texts = cues(translate("-i", path), path.suffix)
    assert new_frames == frames
    assert [bool(text.strip()) for text in new_texts] == [bool(text.strip()) for text in texts]
    if re.search(r"[-_.]en\.", name):
        changed = sum(old != new for old, new in zip(texts, new_texts, strict=True))
        assert changed > 0.8 * len(texts)


@pytest.mark.parametrize("name", ["TOS-en.srt", "elephantsdream.captions.en.vtt", "notes.txt"])
def test_the_way_of_saving_changes_nothing(translate, data, tmp_path, name):
    text = "" if name == "notes.txt" else (data / "subtitles" / name).read_text().rstrip()
    text += "\nThe café is closed.\n"
    results = set()
    for saved, flags in [
        (text.encode(), []),
        (text.encode("utf-8-sig"), []),
        (text.replace("\n", "\r\n").encode(), []),
        (text.replace("\n", "\r").encode(), []),
        (text.rstrip().encode(), []),
        (("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"), []),
        (("\ufeff" + text).encode("utf-16-be"), []),
        (text.encode("cp1252"), ["--encoding", "windows-1252"]),
    ]:
        (tmp_path / name).write_bytes(saved)
        results.add(translate("-i", tmp_path / name, *flags))
    assert len(results) == 1 and "fechado" in results.pop()


@pytest.mark.parametrize("suffix", [".txt", ".srt", ".html"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_bad_bytes_name_their_line_and_overwrite_nothing(translate, tmp_path, suffix, encoding):
    bad = "é" if encoding == "cp1252" else "\ud83d"
    text = f"1\n00:00:01,000 --> 00:00:02,000\nThe caf{bad} is closed.\n"
    source, output = tmp_path / f"in{suffix}", tmp_path / "out"
    source.write_bytes(text.encode(encoding, "surrogatepass"))
    output.write_text("precious")
    with pytest.raises(RuntimeError, match="line 3 is not valid text"):
        translate("-i", source, "-o", output)
    assert output.read_text() == "precious"


def test_html_markup_follows_its_words(translate):
    page = '<p title=red>I bought a <b>red</b> <a href="?a&amp;b">car</a> with <code>x&lt;y</code>.'
    parser = html5lib.HTMLParser(strict=True, namespaceHTMLElements=False)
    paragraph = parser.parseFragment(translate("--format", "html", text=page))[0]
    assert paragraph.attrib == {"title": "red"}
    assert [(child.tag, child.attrib, child.text) for child in paragraph] == [
        ("a", {"href": "?a&b"}, "carro"),
        ("b", {}, "vermelho"),
        ("code", {}, "x<y"),
    ]


@pytest.mark.parametrize(("name", "flags"), [("enpt", []), ("t5", ["--to", "de"])])
def test_a_page_of_the_manual_keeps_its_structure(translate, name, flags):
    def outline(text):
        blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
        for block in blocks:
            inner = [t for t in block.children or [] if t.type not in ("text", "softbreak")]
            code = block.content if block.type == "fence" else ""
            yield (
                block.type,
                code,
                sorted((t.type, t.content, t.attrGet("href") or "") for t in inner),
            )

    path = ROOT / "docs/documents.md"
    source = path.read_text(encoding="utf-8")
    translation = translate("-i", path, *flags, name=name)
    assert list(outline(translation)) == list(outline(source))
    assert "# Documents" not in translation


@pytest.mark.parametrize(
    ("name", "flags", "least"), [("enpt", [], 0.95), ("t5", ["--to", "de"], 0.85)]
)
def test_names_and_numbers_are_aligned_to_themselves(translate, data, name, flags, least):
    """A word that each side has exactly once can only come from itself."""
    lines = read_lines(data / "flores200/dev.en")[:300]
    hits = []
    for line in translate("--json", *flags, name=name, text="\n".join(lines)).splitlines():
        line = json.loads(line)
        assert line["source"] == lines[line["line"] - 1]
        assert all(0 < segment["confidence"] <= 1 for segment in line["segments"])
        source, target = line["source"].encode(), line["target"].encode()
        for pair in line["alignments"]:
            word, (start, end) = target[slice(*pair["target"])], pair["source"]
            if len(word) > 3 and source.count(word) == target.count(word) == 1:
                hits.append(start < source.find(word) + len(word) and source.find(word) < end)
    print(f"{name}: {sum(hits)} of {len(hits)}")
    assert len(hits) > 300 and sum(hits) >= least * len(hits)


def test_two_models_do_what_a_pipe_would(translate, model):
    text = "O gato <b>preto</b> dorme. Está frio.\n\n  Obrigado!\n"
    piped = translate(text=translate(name="pten", text=text))
    assert translate("-m", model("enpt"), name="pten", text=text) == piped
    german = translate("-m", model("t5"), "--to", "de", "--format", "html", name="pten", text=text)
    assert "<b>schwarze</b> Katze" in german
    with pytest.raises(RuntimeError, match="writes pt, which the second does not read"):
        translate("-m", model("enpt"), text=text)


def test_only_a_long_job_on_a_terminal_shows_a_bar(pocketmt, model, data, tmp_path):
    def screen(*flags):
        command = [*pocketmt.command, "translate", "-m", model("enpt"), "-o", tmp_path / "out"]
        terminal, device = pty.openpty()
        environment = {**os.environ, "TERM": "xterm"}
        shown = b""
        with subprocess.Popen([*command, *flags], stderr=device, env=environment) as process:
            os.close(device)
            # Reading fails once the command has closed its end.
            with contextlib.suppress(OSError):
                while b"%" not in shown and (chunk := os.read(terminal, 4096)):
                    shown += chunk
            process.terminate()
        os.close(terminal)
        return shown

    (tmp_path / "long.txt").write_text((data / "flores200/dev.en").read_text() * 100)
    assert screen("Good morning.") == b""
    assert re.search(rb"\d+%", screen("-i", tmp_path / "long.txt"))


def test_a_pair_with_no_model_is_fetched_and_goes_through_english(
    pocketmt, translate, data, tmp_path, monkeypatch
):
    """A loopback server is both Mozilla and the hub. It offers the en-pt model as en-gl."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    address, models = f"http://127.0.0.1:{server.server_port}", {}
    for name, source, target in [("pten", "pt", "en"), ("enpt", "en", "gl")]:
        files = {}
        for kind in ["model", "vocab"]:
            (path,) = (data / "firefox-tiny" / name).glob(f"{kind}.*")
            (tmp_path / path.name).write_bytes(gzip.compress(path.read_bytes(), 0))
            files[kind] = {"path": path.name}
        pair = {"sourceLanguage": source, "targetLanguage": target}
        models[f"{source}-{target}"] = [{"architecture": "tiny", "files": files, **pair}]
    (tmp_path / "models.json").write_text(json.dumps({"baseUrl": address, "models": models}))
    text = "O gato dorme no sofá.\n"
    piped = translate(text=translate(name="pten", text=text))

    monkeypatch.setenv("POCKETMT_INDEX", f"{address}/models.json")
    monkeypatch.setenv("HF_ENDPOINT", address)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for variable in ["POCKETMT_CACHE", "HF_HOME", "HF_HUB_CACHE"]:
        monkeypatch.setenv(variable, str(tmp_path / variable))
    for variable in ["HF_HUB_OFFLINE", "HF_TOKEN"]:
        monkeypatch.delenv(variable, raising=False)
    command = ["translate", "--from", "pt", "--to", "gl", "--beam", 1]
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert pocketmt.run(*command, text=text) == piped
        server.shutdown()
    assert pocketmt.run(*command, text=text) == piped
