// What only JavaScript can get wrong. test_web.py compares the results with the command's.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { PocketmtError, Translator } from "pocketmt";

const url = new URL("en-de.pmt", import.meta.resolve("pocketmt"));
const bytes = readFileSync(url);
const translator = await Translator.load();
const [ENGLISH, GERMAN] = ["Where is the train station?", "Wo ist der Bahnhof?"];

test("a model comes from anywhere", async () => {
  const view = new Uint8Array([0, ...bytes, 0]).subarray(1, -1);
  const places = [url, url.href, fileURLToPath(url), URL.createObjectURL(new Blob([bytes]))];
  const contents = [view, view.slice().buffer, new Blob([bytes]), new Response(bytes)];
  for (const source of [...places, ...contents]) {
    assert.equal((await Translator.load(source)).translate(ENGLISH), GERMAN);
  }
  assert.deepEqual(translator.models[0].languages, [{ from: ["en"], to: ["de"] }]);
});

test("what is no model is refused", async () => {
  await assert.rejects(Translator.load(new Response("", { status: 404 })), { code: "download" });
  await assert.rejects(Translator.load(new Uint8Array()), { code: "model" });
  await assert.rejects(Translator.load("missing.pmt"), { code: "ENOENT" });
  for (const source of [7, null, [], [url, url, url]]) {
    await assert.rejects(Translator.load(source), TypeError);
  }
  assert.throws(() => new Translator(), TypeError);
});

test("each text of a list keeps its place and its layout", () => {
  const texts = ["", `\uFEFF${ENGLISH}\r\n`, "\0", "\uD800", ENGLISH];
  assert.deepEqual(
    translator.translate(texts),
    texts.map((text) => translator.translate(text)),
  );
  assert.equal(translator.translate(` ${ENGLISH}\r\n\n`), ` ${GERMAN}\r\n\n`);
  assert.deepEqual(translator.translate([]), []);
});

test("spans count as strings do", () => {
  const { source, target, segments, alignments } = translator.align(`🙂 Good morning. ${ENGLISH}`);
  const cut = (spans) => [source.slice(...spans.source), target.slice(...spans.target)];
  assert.deepEqual(cut(segments.at(-1)), [ENGLISH, GERMAN]);
  assert.equal(new Map(alignments.map(cut)).get("Where"), "Wo");
});

test("a glossary may be an object, pairs or a sheet", () => {
  const terms = [["train station", "Hauptbahnhof"]];
  for (const glossary of [Object.fromEntries(terms), new Map(terms), terms, terms.join("\n")]) {
    assert.match(translator.translate(ENGLISH, { glossary }), /Hauptbahnhof/);
  }
});

test("pieces add up to the result, even if their listener translates", () => {
  for (const method of ["translate", "generate"]) {
    const pieces = [];
    const onText = (piece) => {
      pieces.push(piece);
      assert.equal(translator.translate(ENGLISH), GERMAN);
    };
    const whole = translator[method](`Good morning. ${ENGLISH}`, { onText });
    assert.equal(whole, translator[method](`Good morning. ${ENGLISH}`));
    assert.ok(pieces.length > 1);
    assert.equal(pieces.join(""), whole);
  }
});

test("what a listener throws stops the work, and the translator goes on", () => {
  const stop = new Error("enough");
  let furthest;
  const onProgress = (done) => {
    furthest = done;
    if (done > 0) throw stop;
  };
  assert.throws(() => translator.translate(Array(500).fill(ENGLISH), { onProgress }), stop);
  assert.ok(furthest < 0.5);
  assert.throws(() => translator.generate(ENGLISH, { onText: () => onProgress(1) }), stop);
  assert.equal(translator.translate(ENGLISH), GERMAN);
});

test("an answer that is cut short is reported", () => {
  const cuts = [];
  translator.generate(["", ENGLISH], { maxOutputTokens: 2, onCut: (place) => cuts.push(place) });
  assert.deepEqual(cuts, [{ text: 1, line: 1 }]);
});

test("a seed may be a number or a bigint", () => {
  const draw = (seed) => translator.generate(ENGLISH, { temperature: 3, seed });
  assert.equal(draw(7), draw(7n));
  assert.notEqual(draw(2n ** 63n), draw(2n ** 63n + 1n));
});

test("a bad option is named", () => {
  const bad = [
    { baem: 4 },
    { beam: "4" },
    { beam: 1.5 },
    { beam: NaN },
    { batch: -1 },
    { batch: Infinity },
    { kernels: "avx2" },
    { format: "pdf" },
    { glossary: 7 },
    { raw: true, glossary: {} },
    { temperature: 1 },
  ];
  for (const options of bad) {
    const isNamed = ({ code, message }) =>
      code === "option" && message.includes(Object.keys(options)[0]);
    assert.throws(() => translator.translate(ENGLISH, options), isNamed);
  }
  assert.throws(() => translator.generate(ENGLISH, { raw: true }), PocketmtError);
  for (const text of [undefined, 7, [7], Array(1)]) {
    assert.throws(() => translator.translate(text), TypeError);
  }
});
