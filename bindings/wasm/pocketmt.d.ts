/** A .pmt file: its URL, its path under Node, or its contents. */
export type ModelSource = string | URL | Response | Blob | ArrayBuffer | ArrayBufferView;

/** What a model says of itself. */
export interface Model {
  readonly origin: string;
  readonly licence: string;
  /**
   * Groups of language codes, in which any source goes with any target. Most models have a group
   * for each pair, and NLLB has one for all. A language that a model does not name is `""`.
   */
  readonly languages: readonly {
    readonly from: readonly string[];
    readonly to: readonly string[];
  }[];
}

/** These are the flags of the `pocketmt` command, and have its defaults. */
export interface Options {
  /** The source language, such as `en`. A model for one pair needs neither language. */
  from?: string;
  /** The target language. */
  to?: string;
  /** Hypotheses to keep while searching; 1 is greedy. By default, the model's authors' choice. */
  beam?: number;
  /** Scores the whole vocabulary at each step, instead of screening it first. */
  fullVocab?: boolean;
  /** Both give the same text. */
  kernels?: "simd128" | "portable";
  /**
   * Hears of each `line`, from 1, of each `text`, from 0, that the model did not finish, so that
   * its output was cut short. By default, the console is warned.
   */
  onCut?: (place: { text: number; line: number }) => void;
}

export interface TextOptions extends Options {
  /** Takes each line as one segment, instead of each sentence. */
  noSplit?: boolean;
  /** Gives each line to the bare model, with no text handling. */
  raw?: boolean;
  /** Terms and their fixed translations, or the text of a CSV or TSV file. `""` keeps a term. */
  glossary?: Readonly<Record<string, string>> | Iterable<readonly [string, string]> | string;
  /** Sentences in flight at once. Fewer need less memory, and give the same text. */
  batch?: number;
  /** Hears what share is done, from 0 to 1, at each step. What it throws stops the work. */
  onProgress?: (done: number) => void;
}

export interface TranslateOptions extends TextOptions {
  /** What each text is. A document keeps its markup and timings. */
  format?: "text" | "html" | "markdown" | "srt" | "vtt";
}

export interface Streaming {
  /** Gets each piece of the result as soon as it is certain. What it throws stops the work. */
  onText?: (piece: string) => void;
}

/** Any of `temperature`, `topK`, `topP` and `seed` asks for sampling. */
export interface GenerateOptions extends Options {
  /** The fewest tokens of an answer, and the most. By default, the authors' choice. */
  minOutputTokens?: number;
  maxOutputTokens?: number;
  /** Lower is tamer, and 0 always takes the best token. */
  temperature?: number;
  /** Keeps only so many of the best tokens; 0 keeps all. */
  topK?: number;
  /** Keeps only the fewest best tokens that have this share of the probability. */
  topP?: number;
  /** The same seed, prompt and settings give the same text on every chip. By default, 0. */
  seed?: number | bigint;
}

/** Where something is in the source and in the translation, as `slice` counts. */
export interface Spans {
  source: [start: number, end: number];
  target: [start: number, end: number];
}

/** What was translated as one, usually a sentence. */
export interface Segment extends Spans {
  /** From 0 to 1: the geometric mean of its tokens' probabilities. */
  confidence: number;
  /** False if the model did not finish, and was cut short. */
  complete: boolean;
}

export interface Aligned {
  source: string;
  target: string;
  segments: Segment[];
  /** The source of each word of the translation. */
  alignments: Spans[];
}

/** Its methods block until they are done, so a page should call them in a worker. */
export class Translator {
  private constructor();

  /**
   * Reads and checks a model. Two translate through the language between them. With none, the
   * small built-in model translates everyday English to German.
   */
  static load(model?: ModelSource | readonly [ModelSource, ModelSource]): Promise<Translator>;

  readonly models: readonly Model[];

  /** Translates a text, which may have many lines. `onText` gets it a sentence at a time. */
  translate(text: string, options?: TranslateOptions & Streaming): string;
  /** Translates each text as if it were alone. They share batches, which is faster. */
  translate(texts: readonly string[], options?: TranslateOptions): string[];

  /** As `translate`, with each segment's confidence and each word's source. */
  align(text: string, options?: TextOptions): Aligned;
  align(texts: readonly string[], options?: TextOptions): Aligned[];

  /** Answers a prompt, which the model gets whole and as it is. */
  generate(prompt: string, options?: GenerateOptions & Streaming): string;
  generate(prompts: readonly string[], options?: GenerateOptions): string[];
}

/** Its message names the cause and the remedy. The translator can be used again. */
export class PocketmtError extends Error {
  private constructor();
  readonly code: "model" | "download" | "language" | "option" | "input" | "memory";
}
