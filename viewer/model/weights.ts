// Adds samples up: by call, and then by anything that can be told from a call.
import { type Calls, LEFT_OUT } from "./calls";
import { functions, samples, sites, type Span } from "./data";
import { firstFrom, type Track } from "./tracks";

/** A weight in the event's unit, and the count of samples that it rests on. */
export interface Amount {
  weight: number;
  samples: number;
}

/** An amount for each index. */
class Amounts {
  readonly weight: Float64Array;
  readonly samples: Int32Array;

  constructor(count: number) {
    this.weight = new Float64Array(count);
    this.samples = new Int32Array(count);
  }

  at(index: number): Amount {
    return { weight: this.weight[index], samples: this.samples[index] };
  }

  add(index: number, from: Amounts, fromIndex: number): void {
    this.weight[index] += from.weight[fromIndex];
    this.samples[index] += from.samples[fromIndex];
  }
}

/** Adds the part of each sample that is in range to its call, or else to its call's group. */
function addUp(
  amounts: Amounts,
  calls: Calls,
  tracks: readonly Track[],
  [from, to]: Span,
  groupOf?: Uint8Array,
): Amounts {
  const { time, weight } = samples;
  for (const track of tracks) {
    const end = firstFrom(track, to);
    for (let i = firstFrom(track, from - track.longest); i < end; i++) {
      const call = calls.ofSample[i];
      const crosses = track.hasLengths && (time[i] < from || time[i] + weight[i] > to);
      const part = crosses
        ? Math.min(time[i] + weight[i], to) - Math.max(time[i], from)
        : weight[i];
      if (call !== LEFT_OUT && (part > 0 || !crosses)) {
        const index = groupOf === undefined ? call : groupOf[call];
        amounts.weight[index] += part;
        amounts.samples[index]++;
      }
    }
  }
  return amounts;
}

/** The amount that ends in marked calls. It is far quicker than weighing every call. */
export function weighMarked(calls: Calls, tracks: Track[], range: Span, marks: Uint8Array): Amount {
  return addUp(new Amounts(2), calls, tracks, range, marks).at(1);
}

export interface WeighedCalls {
  calls: Calls;
  self: Amounts;
  total: Amounts;
  /** The depth of each call's deepest descendant that has samples. */
  reach: Int32Array;
}

export function weighCalls(calls: Calls, tracks: Track[], range: Span): WeighedCalls {
  const self = addUp(new Amounts(calls.count), calls, tracks, range);
  const total = new Amounts(calls.count);
  total.weight.set(self.weight);
  total.samples.set(self.samples);
  const reach = calls.depth.slice();
  for (let call = calls.count - 1; call > 0; call--) {
    if (total.samples[call] > 0) {
      const parent = calls.parent[call];
      total.add(parent, total, call);
      reach[parent] = Math.max(reach[parent], reach[call]);
    }
  }
  return { calls, self, total, reach };
}

export interface Tally {
  key: number;
  self: Amount;
  total: Amount;
}

/**
 * Groups calls by a key below `keyCount`, or leaves them out where that is 0. However often a key
 * recurs in a stack, the sample counts once in its total.
 */
export function tally(
  tree: WeighedCalls,
  keyCount: number,
  keyOf: (call: number) => number,
): Tally[] {
  const { calls } = tree;
  const self = new Amounts(keyCount);
  const total = new Amounts(keyCount);
  const countedUpTo = new Int32Array(keyCount);
  const keys: number[] = [];
  for (let call = 1; call < calls.count; call++) {
    if (tree.total.samples[call] === 0) {
      call = calls.end[call] - 1;
      continue;
    }
    const key = keyOf(call);
    if (key === 0) {
      continue;
    }
    if (countedUpTo[key] === 0) {
      keys.push(key);
    }
    self.add(key, tree.self, call);
    if (call >= countedUpTo[key]) {
      total.add(key, tree.total, call);
      countedUpTo[key] = calls.end[call];
    }
  }
  return keys.map((key) => ({ key, self: self.at(key), total: total.at(key) }));
}

export function byTotal(a: Tally, b: Tally): number {
  return b.total.weight - a.total.weight;
}

/** Its key is a function. */
export interface FunctionTally extends Tally {
  hottestSite: number;
}

export function tallyFunctions(tree: WeighedCalls): FunctionTally[] {
  const { fn, site } = tree.calls;
  const lines = tally(tree, sites.fn.length, (call) => site[call]).sort(byTotal);
  const hottest = new Map(lines.reverse().map(({ key }) => [sites.fn[key], key]));
  return tally(tree, functions.name.length, (call) => fn[call]).map((each) => ({
    ...each,
    hottestSite: hottest.get(each.key) ?? 0,
  }));
}
