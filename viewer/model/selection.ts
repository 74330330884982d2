// What follows from the state. Each step is worked out when a view asks for it, and is remembered
// for as long as its inputs stay the same.
import { remember } from "../remember";
import type { State } from "../state";
import { type Calls, callsThrough, mergeCalls, type Shape } from "./calls";
import { functions, type Span } from "./data";
import { BottomUp, type Flame, TopDown } from "./flames";
import { nameOf } from "./names";
import { Runs } from "./runs";
import { lifetime, type Track, tracks } from "./tracks";
import { tallyFunctions, weighCalls, weighSelf } from "./weights";
import type { Amount, Amounts, FunctionTally, WeighedCalls } from "./weights";

const callsOf = remember((shape: string) => mergeCalls(JSON.parse(shape) as Shape));
const tracksOf = remember((event: number, pid: number, tid: number) =>
  tracks.filter(
    (track) =>
      track.event === event && (pid < 0 || track.pid === pid) && (tid < 0 || track.tid === tid),
  ),
);
const selfOf = remember((calls: Calls, chosen: Track[], from: number, to: number) =>
  weighSelf(calls, chosen, [from, to]),
);
const treeOf = remember(weighCalls);
const sumOf = remember((self: Amounts, only?: Uint8Array) => self.sum(only));
const runsOf = remember((calls: Calls) => new Runs(calls), 1);
const throughOf = remember(callsThrough);
const rootOf = remember((tree: WeighedCalls, isBottomUp: boolean) =>
  isBottomUp ? BottomUp.root(tree) : new TopDown(tree),
);
const functionsOf = remember(tallyFunctions);
const matchesOf = remember((search: string) => {
  try {
    const pattern = new RegExp(search, search === search.toLowerCase() ? "i" : "");
    return Uint8Array.from(functions.name, (_, fn) => Number(fn > 0 && pattern.test(nameOf(fn))));
  } catch {
    return undefined;
  }
});

export class Selection {
  readonly tracks: Track[];
  readonly range: Span;
  readonly isGraph: boolean;

  constructor(readonly state: State) {
    this.tracks = tracksOf(state.event, state.process, state.thread);
    this.range = state.range.length > 0 ? [state.range[0], state.range[1]] : lifetime;
    this.isGraph = state.view === "graph" || state.view === "bottom-up";
  }

  /** Whether any of the event's samples may be left out. */
  get isPartial(): boolean {
    const { range, process, thread, focus, dropped } = this.state;
    return range.length > 0 || process >= 0 || thread >= 0 || focus > 0 || dropped.length > 0;
  }

  private shaped(threads: boolean, folded: boolean, lines: boolean): Calls {
    const { focus, hidden, dropped, inlined } = this.state;
    const shape: Shape = { focus, hidden, dropped, inlined, folded, threads, lines };
    return callsOf(JSON.stringify(shape));
  }

  private selfIn(calls: Calls): Amounts {
    return selfOf(calls, this.tracks, ...this.range);
  }

  /** The calls that the view shows. */
  get calls(): Calls {
    const { view, threads, folded } = this.state;
    return view === "functions"
      ? this.details.calls
      : this.shaped(threads && this.isGraph, folded, false);
  }

  /** The tree for lists of functions and lines. It is never folded, since that loses callers. */
  get details(): WeighedCalls {
    const calls = this.shaped(false, false, true);
    return treeOf(calls, this.selfIn(calls));
  }

  get functions(): FunctionTally[] {
    return functionsOf(this.details);
  }

  get amount(): Amount {
    return sumOf(this.selfIn(this.calls), undefined);
  }

  get root(): Flame {
    const { calls } = this;
    return rootOf(treeOf(calls, this.selfIn(calls)), this.state.view === "bottom-up");
  }

  get zoomed(): Flame {
    return this.root.follow(this.state.zoom);
  }

  get runs(): Runs {
    return runsOf(this.calls);
  }

  /** For each function, whether it matches. There is none without a valid search. */
  get matches(): Uint8Array | undefined {
    return this.state.search === "" ? undefined : matchesOf(this.state.search);
  }

  /** For each call, whether its stack has a match. */
  get matchedCalls(): Uint8Array | undefined {
    return this.matches && throughOf(this.calls, this.matches);
  }

  get matchedAmount(): Amount {
    return sumOf(this.selfIn(this.calls), this.matchedCalls);
  }
}
