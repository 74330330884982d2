// All that the reader has chosen. It is kept in the URL's fragment, so Back and links work.
import { Later } from "./later";
import { facts, functions, threads } from "./model/data";
import { lifetime, tracks } from "./model/tracks";

export const VIEWS = ["graph", "bottom-up", "chart", "functions"] as const;
export type View = typeof VIEWS[number];

export interface State {
  view: View;
  event: number;
  /** A pid and a tid, or -1 for all. */
  process: number;
  thread: number;
  /** The selected time, which is also what the chart shows. Empty for all. */
  range: readonly number[];
  /** The functions that lead to the graph's zoomed frame. */
  zoom: readonly number[];
  /** The part of the graph in view, as shares of its width. Empty for the zoomed frame. */
  window: readonly number[];
  search: string;
  /** Functions, or 0 for none. */
  selected: number;
  focus: number;
  hidden: readonly number[];
  dropped: readonly number[];
  /** The threads whose tracks are shown to their full depth. */
  opened: readonly number[];
  inverted: boolean;
  threads: boolean;
  inlined: boolean;
  folded: boolean;
  short: boolean;
  panel: boolean;
  /** A column of the table, after a "-" if its order is reversed. */
  sort: string;
  /** "light", "dark", or anything else for the system's. */
  theme: string;
}

export type Change = Partial<State>;

export const INITIAL: State = {
  view: facts.isChart ? "chart" : facts.isReversed ? "bottom-up" : "graph",
  event: tracks[0]?.event ?? 0,
  process: -1,
  thread: -1,
  range: [],
  zoom: [],
  window: [],
  search: "",
  selected: 0,
  focus: 0,
  hidden: [],
  dropped: [],
  opened: [],
  inverted: facts.isInverted,
  threads: new Set(threads.site.subarray(1)).size > 1,
  inlined: true,
  folded: false,
  short: true,
  panel: innerWidth >= 1000,
  sort: "self",
  theme: "",
};

type Value = State[keyof State];

/** toPrecision() is slow, and a zoom can be thousands of integers. */
function rounded(number: number): number {
  return Number.isInteger(number) ? number : Number(number.toPrecision(13));
}

function spell(value: Value): string {
  return typeof value === "object" ? value.map(rounded).join("_") : String(value);
}

function parse(text: string, like: Value): Value {
  switch (typeof like) {
    case "object":
      return text.split("_").map(Number);
    case "boolean":
      return text === "true";
    case "number":
      return Number(text);
    default:
      return text;
  }
}

const KEYS = Object.keys(INITIAL) as (keyof State)[];

function toFragment(state: State): string {
  const spelled = KEYS.map((key) => [key, spell(state[key])] as [keyof State, string]);
  return `#${new URLSearchParams(spelled.filter(([key, text]) => text !== spell(INITIAL[key])))}`;
}

const isFunction = (fn: number): boolean => fn > 0 && fn in functions.name;
const isSpan = (span: readonly number[], [least, most]: readonly number[]): boolean =>
  span.length === 2 && least <= span[0] && span[0] < span[1] && span[1] <= most * (1 + 1e-12);

/** A fragment may have been edited, or have come from another profile's page. */
const CHECKS: { [Key in keyof State]?: (state: State) => boolean } = {
  view: ({ view }) => VIEWS.includes(view),
  event: ({ event }) => tracks.some((track) => track.event === event),
  process: ({ process }) => tracks.some((track) => track.pid === process),
  thread: ({ thread }) => tracks.some((track) => track.tid === thread),
  range: ({ range }) => isSpan(range, lifetime),
  window: ({ window }) => isSpan(window, [0, 1]),
  selected: ({ selected }) => isFunction(selected),
  focus: ({ focus }) => isFunction(focus),
  hidden: ({ hidden }) => hidden.every(isFunction),
  dropped: ({ dropped }) => dropped.every(isFunction),
};

function fromFragment(fragment: string): State {
  const given = new URLSearchParams(fragment.slice(1));
  return KEYS.reduce((state, key) => {
    const text = given.get(key);
    const changed = text === null ? state : { ...state, [key]: parse(text, INITIAL[key]) };
    return CHECKS[key]?.(changed) === false ? state : changed;
  }, INITIAL);
}

export class Store {
  state = fromFragment(location.hash);
  private readonly saving = new Later(300);

  constructor(private readonly onChange: () => void) {
    addEventListener("popstate", () => {
      this.saving.cancel();
      this.state = fromFragment(location.hash);
      onChange();
    });
  }

  /** Makes a change that is one step of the history. */
  set(change: Change): void {
    this.saving.flush();
    this.glide(change);
    this.saving.flush();
  }

  /** Makes one of many small changes, as in a drag. They become one step when they pause. */
  glide(change: Change): void {
    this.state = { ...this.state, ...change };
    this.saving.schedule(() => {
      const fragment = toFragment(this.state);
      if (fragment !== (location.hash || "#")) {
        history.pushState(null, "", fragment);
      }
    });
    this.onChange();
  }
}
