// A track is one thread's samples of one event, which lie together and in order of time.
import { facts, samples, sites, type Span, threads } from "./data";
import { nameOf } from "./names";

export interface Track {
  event: number;
  pid: number;
  tid: number;
  /** Its first name and its last, as in "sh → make". */
  name: string;
  processName: string;
  /** Its samples are those from `first` up to, and without, `end`. */
  first: number;
  end: number;
  /** Whether a sample lasts as long as it weighs. Otherwise it is an instant. */
  hasLengths: boolean;
  longest: number;
}

/** Whether its weights are times. Those of an aggregate are whatever --countname says. */
export function isTime(event: number): boolean {
  return facts.events[event].unit === "nanoseconds" && !(facts.isAggregate && facts.countName);
}

function readTrack(first: number): Track {
  const { thread, event, weight } = samples;
  const pid = threads.pid[thread[first]];
  const tid = threads.tid[thread[first]];
  const names: string[] = [];
  let longest = 0;
  let end = first;
  for (let row = -1; end < thread.length && event[end] === event[first]; end++) {
    if (thread[end] !== row) {
      row = thread[end];
      if (threads.pid[row] !== pid || threads.tid[row] !== tid) {
        break;
      }
      names.push(nameOf(sites.fn[threads.site[row]]));
    }
    longest = Math.max(longest, weight[end]);
  }
  const hasLengths = facts.isAggregate || isTime(event[first]);
  return {
    event: event[first],
    pid,
    tid,
    name: [...new Set([names[0], names[names.length - 1]])].join(" → "),
    processName: facts.strings[threads.processName[thread[end - 1]]],
    first,
    end,
    hasLengths,
    longest: hasLengths ? longest : 0,
  };
}

export const tracks: Track[] = [];
for (let first = 0; first < samples.time.length; first = tracks[tracks.length - 1].end) {
  tracks.push(readTrack(first));
}

function lastMoment({ first, end, hasLengths }: Track): number {
  let last = 0;
  for (let i = first; i < end; i++) {
    last = Math.max(last, samples.time[i] + (hasLengths ? samples.weight[i] : 1));
  }
  return last;
}

/** All the time that there is to select from. */
export const lifetime: Span = [
  facts.range[0],
  tracks.reduce((last, track) => Math.max(last, lastMoment(track)), facts.range[1]),
];

/** The track's first sample that starts at this time or later. */
export function firstFrom(track: Track, time: number): number {
  let { first, end } = track;
  while (first < end) {
    const middle = (first + end) >>> 1;
    if (samples.time[middle] < time) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}
