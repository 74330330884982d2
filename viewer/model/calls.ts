// The call tree: all stacks, reshaped as the reader asks and merged by function.
//
// It has no weights. So a change of time range or thread, which must keep up with a drag, leaves it
// alone and only adds the samples up again.
//
// A call is an index, and 0 is the root. Each comes just before its descendants, which makes a
// subtree a range of indices and a walk a loop, however deep the stacks are.
import { samples, sites, stacks, threads } from "./data";
import { Pairs } from "./pairs";

export interface Shape {
  /** A function at which stacks start, or 0. Those that lack it are left out. */
  focus: number;
  /** Functions whose frames are left out, and functions whose samples are. */
  hidden: readonly number[];
  dropped: readonly number[];
  inlined: boolean;
  /** Whether a call to a function that is on the stack returns to that frame. */
  folded: boolean;
  /** Whether stacks start with their thread's name. */
  threads: boolean;
  /** Whether calls are told apart by their lines too. */
  lines: boolean;
}

export interface Calls {
  count: number;
  parent: Int32Array;
  depth: Int32Array;
  /** The index after its last descendant. */
  end: Int32Array;
  fn: Int32Array;
  /** The busiest of the sites that it stands for. */
  site: Int32Array;
  /** The call that each sample ends in, or LEFT_OUT. */
  ofSample: Int32Array;
}

export const LEFT_OUT = -1;

const samplesThrough = new Int32Array(stacks.site.length);
for (let i = 0; i < samples.stack.length; i++) {
  samplesThrough[samples.stack[i]]++;
}
for (let stack = samplesThrough.length - 1; stack > 0; stack--) {
  samplesThrough[stacks.caller[stack]] += samplesThrough[stack];
}

/** Merges stacks into calls, which it numbers in order of arrival. */
class Merger {
  private readonly pairs = new Pairs();
  readonly parent = this.pairs.first;
  readonly site = [0];
  private readonly siteSamples = [0];
  /** Each stack's call, which holds only under the base that is noted beside it. */
  private readonly callOf = new Int32Array(stacks.site.length);
  private readonly baseOf = new Int32Array(stacks.site.length).fill(-1);
  private readonly pending: number[] = [];

  constructor(private readonly shape: Shape) {}

  /** The call that the stacks of this thread stand on. */
  baseFor(thread: number): number {
    const site = threads.site[thread];
    return this.shape.threads && site !== 0 ? this.child(0, site, 1) : 0;
  }

  add(base: number, leaf: number): number {
    let stack = leaf;
    for (; stack !== 0 && this.baseOf[stack] !== base; stack = stacks.caller[stack]) {
      this.pending.push(stack);
    }
    let call = stack === 0 ? base : this.callOf[stack];
    for (let next; (next = this.pending.pop()) !== undefined; ) {
      call = this.callOf[next] = this.step(base, call, next);
      this.baseOf[next] = base;
    }
    return this.shape.focus !== 0 && call === base ? LEFT_OUT : call;
  }

  /** Where the last frame of this stack leads from its caller's call. */
  private step(base: number, call: number, stack: number): number {
    const { focus, hidden, dropped, inlined, folded } = this.shape;
    const site = stacks.site[stack];
    const fn = sites.fn[site];
    if (call === LEFT_OUT || dropped.includes(fn)) {
      return LEFT_OUT;
    }
    const isSkipped =
      focus !== 0 && call === base
        ? fn !== focus
        : hidden.includes(fn) || (!inlined && sites.isInlined[site] !== 0);
    if (isSkipped) {
      return call;
    }
    for (let outer = call; folded && outer !== base; outer = this.parent[outer]) {
      if (sites.fn[this.site[outer]] === fn) {
        return outer;
      }
    }
    return this.child(call, site, samplesThrough[stack]);
  }

  private child(parent: number, site: number, count: number): number {
    const call = this.pairs.idOf(parent, this.shape.lines ? site : sites.fn[site]);
    if (call === this.site.length || count > this.siteSamples[call]) {
      this.site[call] = site;
      this.siteSamples[call] = count;
    }
    return call;
  }
}

function putInOrder({ parent, site }: Merger, ofSample: Int32Array): Calls {
  const count = parent.length;
  const column = (): Int32Array => new Int32Array(count);
  const size = column().fill(1);
  for (let id = count - 1; id > 0; id--) {
    size[parent[id]] += size[id];
  }

  const calls = { parent: column(), depth: column(), end: column(), fn: column(), site: column() };
  const callOf = column();
  // Until all of a call's children are placed, its end is where the next one goes.
  calls.end[0] = 1;
  for (let id = 1; id < count; id++) {
    const caller = callOf[parent[id]];
    const call = (callOf[id] = calls.end[caller]);
    calls.end[caller] += size[id];
    calls.end[call] = call + 1;
    calls.parent[call] = caller;
    calls.depth[call] = calls.depth[caller] + 1;
    calls.site[call] = site[id];
    calls.fn[call] = sites.fn[site[id]];
  }
  for (let i = 0; i < ofSample.length; i++) {
    ofSample[i] = ofSample[i] === LEFT_OUT ? LEFT_OUT : callOf[ofSample[i]];
  }
  return { count, ofSample, ...calls };
}

export function mergeCalls(shape: Shape): Calls {
  const merger = new Merger(shape);
  const ofSample = new Int32Array(samples.stack.length);
  for (let i = 0, thread = -1, base = 0; i < ofSample.length; i++) {
    if (samples.thread[i] !== thread) {
      thread = samples.thread[i];
      base = merger.baseFor(thread);
    }
    ofSample[i] = merger.add(base, samples.stack[i]);
  }
  return putInOrder(merger, ofSample);
}

/** For each call, whether it or any of its callers is one of the marked functions. */
export function callsThrough({ count, parent, fn }: Calls, isMarked: Uint8Array): Uint8Array {
  const isThrough = new Uint8Array(count);
  for (let call = 1; call < count; call++) {
    isThrough[call] = isThrough[parent[call]] | isMarked[fn[call]];
  }
  return isThrough;
}
