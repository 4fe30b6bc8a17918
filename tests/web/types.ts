// The package as a TypeScript user sees it.

import { type Aligned, PocketmtError, Translator } from "pocketmt";

const translator = await Translator.load([new URL("https://example.com/a.pmt"), new Blob([])]);
const one: string = translator.translate("a", { to: "de", onText: (piece) => piece.length });
const many: string[] = translator.translate([one], { glossary: new Map([["a", "b"]]) });
const aligned: Aligned[] = translator.align(many, { glossary: { a: "b" }, beam: 4 });
const word: string = aligned[0].target.slice(...aligned[0].alignments[0].target);
translator.generate(word, { seed: 1n, topP: 0.9 }).concat(translator.models[0].languages[0].to[0]);

export const isDamaged = (error: unknown) =>
  error instanceof PocketmtError && error.code === "model";

// @ts-expect-error: only `load` makes one.
new Translator();
// @ts-expect-error: a list does not stream.
translator.translate(many, { onText() {} });
// @ts-expect-error: a translation is never sampled.
translator.translate(one, { temperature: 1 });
// @ts-expect-error: there is no such format.
translator.translate(one, { format: "pdf" });
