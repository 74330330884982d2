// What src/views/page writes into the page: facts as JSON, and numbers as columns.

export type Span = readonly [from: number, to: number];

/** `enum node_kind`. */
export const enum Kind {
  Thread,
  Program,
  Library,
  Inlined,
  Kernel,
  Generated,
  Wait,
  Cut,
}

export interface Facts {
  title: string;
  subtitle: string;
  countName: string;
  isChart: boolean;
  isInverted: boolean;
  isReversed: boolean;
  /** A headline, and then a line for each kind of cut or loss. */
  summary: string[];
  /** Whether the input had only stacks and counts, each `weightScale` times too large. */
  isAggregate: boolean;
  weightScale: number;
  frequency: number;
  damagedBytes: number;
  range: Span;
  events: { name: string; unit: string }[];
  kinds: { label: string; hue: number; saturation: number }[];
  strings: string[];
  /** Source text by "FILE:LINE", if it was asked for. */
  excerpts?: Partial<Record<string, string>>;
}

function textOf(id: string): string {
  return document.getElementById(id)?.textContent ?? "";
}

const FIRST_DIGIT = "?".charCodeAt(0);
const MORE = 32;

/** Undoes columns.c. Times pass 32 bits, so it multiplies where it might have shifted. */
function decode(text: string, values: Int32Array | Float64Array): void {
  for (let row = 0, at = 0, value = 0; row < values.length; row++) {
    let digit = text.charCodeAt(at++) - FIRST_DIGIT;
    const isNegative = digit & 1;
    let size = (digit & (MORE - 1)) >> 1;
    for (let scale = MORE / 2; digit >= MORE; scale *= MORE) {
      digit = text.charCodeAt(at++) - FIRST_DIGIT;
      size += (digit & (MORE - 1)) * scale;
    }
    values[row] = value += isNegative ? -size - 1 : size;
  }
}

const columns = textOf("columns").split("\n");

function read<Values extends Int32Array | Float64Array>(
  name: string,
  type: new (length: number) => Values,
): Values {
  const [, count, text] = columns.find((line) => line.startsWith(`${name} `))?.split(" ") ?? [];
  const values = new type(Number(count));
  decode(text, values);
  return values;
}

export const facts = JSON.parse(textOf("facts")) as Facts;

// In the tables below, row 0 is "none". As a function or a site, that is the root of every stack.

export const functions = {
  name: read("function.name", Int32Array),
  module: read("function.module", Int32Array),
  kind: read("function.kind", Int32Array),
};

/** A site is a line of a function. */
export const sites = {
  fn: read("site.function", Int32Array),
  file: read("site.file", Int32Array),
  line: read("site.line", Int32Array),
  isInlined: read("site.is_inlined", Int32Array),
};

/** A stack comes after its caller. */
export const stacks = {
  caller: read("stack.caller", Int32Array),
  site: read("stack.site", Int32Array),
};

/** A thread has a row for each of its names, and its site stands for that name. */
export const threads = {
  pid: read("thread.pid", Int32Array),
  tid: read("thread.tid", Int32Array),
  processName: read("thread.process_name", Int32Array),
  site: read("thread.site", Int32Array),
};

/** In order of event, process, thread and time. */
export const samples = {
  time: read("sample.time", Float64Array),
  weight: read("sample.weight", Float64Array),
  stack: read("sample.stack", Int32Array),
  thread: read("sample.thread", Int32Array),
  event: read("sample.event", Int32Array),
};

if (facts.isAggregate) {
  // Laid end to end, samples that have no times can be charted like any others.
  for (let i = 1; i < samples.time.length; i++) {
    samples.time[i] = samples.time[i - 1] + samples.weight[i - 1];
  }
}
