// The boxes of a flame chart. A run is a frame that stays on the stack from sample to sample.
//
// A million samples make tens of millions of runs, so none is stored. Each sample notes only how
// many frames it shares with the one before, and a run at some depth lasts for as long as that
// number does not fall below it.
import { type Calls, LEFT_OUT } from "./calls";
import { facts, functions, Kind, samples } from "./data";
import { type Track, tracks } from "./tracks";

/** The time between samples, in nanoseconds. */
const PERIOD = 1e9 / (facts.frequency || 1000);
/** Timers jitter, and a thread that wakes runs for up to a period before it is seen. */
export const LEAST_GAP = 1.25 * PERIOD;
/** How many samples have one entry in `leastShared`. */
const BLOCK = 32;

/** The least of `limit` and the values from `first` to just before `end`. */
function leastIn(values: Int32Array, first: number, end: number, limit: number): number {
  for (let i = first; i < end; i++) {
    limit = Math.min(limit, values[i]);
  }
  return limit;
}

export class Runs {
  /** How many frames each sample shares with the one before. */
  private readonly shared = new Int32Array(samples.time.length);
  /** The least of those for each block of samples. */
  private readonly leastShared = new Int32Array(Math.floor(samples.time.length / BLOCK));
  /** When each sample ends, which is no later than the next one starts. */
  readonly until = new Float64Array(samples.time.length);
  /** For each call, an ancestor far enough up that any other is a logarithm of steps away. */
  private readonly jump: Int32Array;

  constructor(readonly calls: Calls) {
    const { count, parent, depth } = calls;
    const jump = (this.jump = new Int32Array(count));
    for (let call = 1; call < count; call++) {
      const near = parent[call];
      const far = jump[near];
      jump[call] = depth[near] - depth[far] === depth[far] - depth[jump[far]] ? jump[far] : near;
    }
    tracks.forEach((track) => this.join(track));
    for (let block = 0; block < this.leastShared.length; block++) {
      this.leastShared[block] = leastIn(this.shared, block * BLOCK, (block + 1) * BLOCK, count);
    }
  }

  private join({ first, end, hasLengths }: Track): void {
    const { ofSample, depth, fn, parent } = this.calls;
    const { time, weight } = samples;
    for (let i = first; i < end; i++) {
      const next = i + 1 < end ? time[i + 1] : Infinity;
      this.until[i] = Math.min(time[i] + (hasLengths ? weight[i] : PERIOD), next);
      const call = ofSample[i];
      if (i + 1 < end && call !== LEFT_OUT && ofSample[i + 1] !== LEFT_OUT) {
        // A wait's length is exact, so what follows a gap is another wait.
        const hasEnded = next > this.until[i] && functions.kind[fn[call]] === Kind.Wait;
        this.shared[i + 1] = depth[this.common(hasEnded ? parent[call] : call, ofSample[i + 1])];
      }
    }
  }

  /** The deepest call that both lie under. */
  private common(call: number, other: number): number {
    const { parent, end } = this.calls;
    while (other < call || other >= end[call]) {
      const far = this.jump[call];
      call = other < far || other >= end[far] ? far : parent[call];
    }
    return call;
  }

  /** The call's ancestor at this depth, or itself if it is no deeper. */
  ancestor(call: number, wanted: number): number {
    const { parent, depth } = this.calls;
    while (depth[call] > wanted) {
      call = depth[this.jump[call]] >= wanted ? this.jump[call] : parent[call];
    }
    return call;
  }

  /** How many frames go on into this sample from the one before. None crosses so long a gap. */
  keptBy(sample: number, gap: number): number {
    const shared = this.shared[sample];
    return shared > 0 && samples.time[sample] - this.until[sample - 1] < gap ? shared : 0;
  }

  /** How many of `depth` frames last through the samples from `first` to just before `end`. */
  keptThrough(first: number, end: number, depth: number): number {
    const firstBlock = Math.ceil(first / BLOCK);
    const endBlock = Math.floor(end / BLOCK);
    if (firstBlock >= endBlock) {
      return leastIn(this.shared, first, end, depth);
    }
    depth = leastIn(this.shared, first, firstBlock * BLOCK, depth);
    depth = leastIn(this.leastShared, firstBlock, endBlock, depth);
    return leastIn(this.shared, endBlock * BLOCK, end, depth);
  }

  /** The first and last samples of the run that this sample has at this depth. */
  extent(sample: number, depth: number, gap: number): [first: number, last: number] {
    let first = sample;
    let last = sample;
    while (this.keptBy(first, gap) >= depth) {
      first--;
    }
    while (this.keptBy(last + 1, gap) >= depth) {
      last++;
    }
    return [first, last];
  }
}
