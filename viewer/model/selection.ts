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
import { tallyFunctions, weighCalls, weighMarked } from "./weights";
import type { Amount, FunctionTally, WeighedCalls } from "./weights";

const callsOf = remember((shape: string) => mergeCalls(JSON.parse(shape) as Shape));
const tracksOf = remember((event: number, pid: number, tid: number) =>
  tracks.filter(
    (track) =>
      track.event === event && (pid < 0 || track.pid === pid) && (tid < 0 || track.tid === tid),
  ),
);
const rangeOf = remember((from: number, to: number): Span => [from, to]);
const treeOf = remember(weighCalls);
const markedOf = remember(weighMarked, 6);
const everyOne = remember((calls: Calls) => new Uint8Array(calls.count).fill(1));
const runsOf = remember((calls: Calls) => new Runs(calls), 1);
const throughOf = remember(callsThrough);
const rootOf = remember((tree: WeighedCalls, isBottomUp: boolean) =>
  isBottomUp ? BottomUp.root(tree) : new TopDown(tree),
);
const zoomedOf = remember((root: Flame, zoom: readonly number[]) => root.follow(zoom), 1);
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
    this.range = state.range.length > 0 ? rangeOf(state.range[0], state.range[1]) : lifetime;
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

  /** The calls that the view shows. */
  get calls(): Calls {
    const { view, threads, folded } = this.state;
    const isTable = view === "functions";
    return this.shaped(threads && this.isGraph, folded && !isTable, isTable);
  }

  /** The tree for lists of functions and lines. It is never folded, since that loses callers. */
  get details(): WeighedCalls {
    return treeOf(this.shaped(false, false, true), this.tracks, this.range);
  }

  get functions(): FunctionTally[] {
    return functionsOf(this.details);
  }

  /** What ends in the marked ones of the view's calls. */
  amountIn(marks: Uint8Array): Amount {
    return markedOf(this.calls, this.tracks, this.range, marks);
  }

  get amount(): Amount {
    return this.amountIn(everyOne(this.calls));
  }

  get root(): Flame {
    return rootOf(treeOf(this.calls, this.tracks, this.range), this.state.view === "bottom-up");
  }

  get zoomed(): Flame {
    return zoomedOf(this.root, this.state.zoom);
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
}
