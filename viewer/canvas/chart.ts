// The flame chart: each thread's stacks in order of time, on a track of its own.
//
// It draws no more than one sample for each pixel. Of those in between it needs only the fewest
// frames that they share, which tells it which boxes end there.
import { formatSpan, formatTime, formatWeight, measureOf } from "../format";
import { type Calls, LEFT_OUT } from "../model/calls";
import { facts, functions, Kind, samples, type Span } from "../model/data";
import { LEAST_GAP, type Runs } from "../model/runs";
import type { Selection } from "../model/selection";
import { firstFrom, isTime, lifetime, type Track } from "../model/tracks";
import { remember } from "../remember";
import type { Change, State } from "../state";
import { AXIS_HEIGHT, drawAxis } from "./axis";
import { type Painter, ROW } from "./painter";
import { PLACES_SEARCHED, type Reading, type Scene } from "./scene";

/** Until it is opened, a track gets a few levels, and more by its share of the work. */
const OWN_LEVELS = 20;
const SHARED_LEVELS = 100;
/** A pause that is a smaller share of the view does not break a box, which would lose its label. */
const LEAST_PAUSE = 1 / 300;

interface Survey {
  track: Track;
  depth: number;
  /** The weight of its samples, less that of its waits. */
  work: number;
}

/** A track's place. Its heading is in `row`, and its frames of depth d are d rows further. */
interface Lane extends Survey {
  row: number;
  shownDepth: number;
  canOpen: boolean;
}

function survey(track: Track, { ofSample, depth, fn }: Calls): Survey {
  const result = { track, depth: 0, work: 0 };
  for (let i = track.first; i < track.end; i++) {
    const call = ofSample[i];
    if (call !== LEFT_OUT) {
      result.depth = Math.max(result.depth, depth[call]);
      result.work += functions.kind[fn[call]] === Kind.Wait ? 0 : samples.weight[i];
    }
  }
  return result;
}

const busiestFirst = remember((tracks: Track[], calls: Calls) =>
  tracks
    .map((track) => survey(track, calls))
    .filter(({ depth }) => depth > 0)
    .sort((a, b) => b.work - a.work),
);

/** The chart's items are samples: a box is known by its row and any one sample in it. */
export class Chart implements Scene<number> {
  readonly rowCount: number;
  readonly growsDown = true;
  readonly anchor = 0;
  readonly window: Span;
  readonly bounds = lifetime;
  readonly leastWidth = facts.isAggregate ? 1 : 1000;
  private readonly state: State;
  private readonly runs: Runs;
  private readonly lanes: Lane[];
  private readonly gap: number;

  constructor(selection: Selection) {
    this.state = selection.state;
    this.window = selection.range;
    this.runs = selection.runs;
    this.gap = Math.max(LEAST_GAP, (this.window[1] - this.window[0]) * LEAST_PAUSE);
    const surveys = busiestFirst(selection.tracks, this.runs.calls);
    const allWork = surveys.reduce((sum, { work }) => sum + work, 1);
    let nextRow = AXIS_HEIGHT / ROW;
    this.lanes = surveys.map((each) => {
      const levels = OWN_LEVELS + Math.round((SHARED_LEVELS * each.work) / allWork);
      const canOpen = surveys.length > 1 && each.depth > levels;
      const isClosed = canOpen && !this.state.opened.includes(each.track.tid);
      const lane = { ...each, row: nextRow, shownDepth: isClosed ? levels : each.depth, canOpen };
      nextRow += lane.shownDepth + 2;
      return lane;
    });
    this.rowCount = nextRow;
  }

  moveTo([from, to]: Span): Change {
    return { range: to - from < lifetime[1] - lifetime[0] ? [from, to] : [] };
  }

  private lanesIn({ firstRow, lastRow }: Painter<number>): Lane[] {
    return this.lanes.filter(
      ({ row, shownDepth }) => row <= lastRow && row + shownDepth >= firstRow,
    );
  }

  paint(painter: Painter<number>): void {
    const lanes = this.lanesIn(painter);
    lanes.forEach((lane) => this.paintLane(painter, lane));
    painter.finish();
    for (const lane of lanes) {
      painter.drawHeading(this.headingTop(painter, lane), ...this.heading(lane));
    }
    drawAxis(painter.surface, painter.palette, this.window);
  }

  private paintLane(painter: Painter<number>, { track, row, shownDepth }: Lane): void {
    const { runs, gap } = this;
    const { calls, until } = runs;
    const [from, to] = this.window;
    const scale = painter.width / (to - from);
    const least = Math.max(painter.firstRow - row, 1);
    const most = Math.min(painter.lastRow - row, shownDepth);

    // For each depth from `least` to `top`, the box that has begun and has not yet ended.
    const lefts = new Float64Array(most + 1);
    const sites = new Int32Array(most + 1);
    const firsts = new Int32Array(most + 1);
    let top = least - 1;
    let right = 0;
    const endBeyond = (depth: number): void => {
      for (; top > depth && top >= least; top--) {
        painter.add(row + top, lefts[top], right, sites[top], firsts[top]);
      }
    };

    const end = firstFrom(track, to);
    for (let i = Math.max(firstFrom(track, from) - 1, track.first), kept = 0; i < end; i++) {
      kept = Math.min(kept, runs.keptBy(i, gap));
      const sampleRight = (until[i] - from) * scale;
      if (sampleRight < right + 0.5 || calls.ofSample[i] === LEFT_OUT) {
        continue;
      }
      endBeyond(kept);
      const left = Math.max(Math.round((samples.time[i] - from) * scale), right);
      let call = runs.ancestor(calls.ofSample[i], most);
      const depth = calls.depth[call];
      for (let level = depth; level > top; level--, call = calls.parent[call]) {
        lefts[level] = left;
        sites[level] = calls.site[call];
        firsts[level] = i;
      }
      top = Math.max(top, depth);
      right = Math.max(Math.round(sampleRight), left + 1);
      const next = Math.max(firstFrom(track, from + (right + 0.5) / scale) - 1, i + 1);
      kept = runs.keptThrough(i + 1, next, depth);
      i = next - 1;
    }
    endBeyond(0);
  }

  /** A heading stays in view for as long as any of its track does. */
  private headingTop(painter: Painter<number>, { row, shownDepth }: Lane): number {
    return Math.min(Math.max(painter.topOf(row), AXIS_HEIGHT), painter.topOf(row + shownDepth));
  }

  private heading(lane: Lane): [title: string, remark: string] {
    if (facts.isAggregate) {
      return ["In the order of the input", "Each stack is as wide as its count."];
    }
    const { name, tid, pid, processName, event } = lane.track;
    const work = formatWeight(lane.work, event);
    const remarks = [tid === pid ? `process ${pid}` : `thread ${tid} of ${processName} ${pid}`];
    if (lane.work > 0) {
      remarks.push(`${work} ${isTime(event) ? "on a CPU" : measureOf(event)}`);
    }
    if (!lane.canOpen) {
      return [name, remarks.join(" · ")];
    }
    const isClosed = lane.shownDepth < lane.depth;
    const offer = isClosed ? "click for all" : "click for fewer";
    remarks.push(`${lane.shownDepth} of ${lane.depth} levels, ${offer}`);
    return [`${isClosed ? "▸" : "▾"} ${name}`, remarks.join(" · ")];
  }

  controlAt(painter: Painter<number>, y: number): Change | undefined {
    const lane = this.lanesIn(painter).find((each) => {
      const top = this.headingTop(painter, each);
      return y >= top && y < top + ROW;
    });
    if (lane === undefined || !lane.canOpen) {
      return lane !== undefined || y < AXIS_HEIGHT ? {} : undefined;
    }
    const others = this.state.opened.filter((tid) => tid !== lane.track.tid);
    return { opened: lane.shownDepth < lane.depth ? [...others, lane.track.tid] : others };
  }

  findMatch(matches: Uint8Array): number | undefined {
    const { ofSample, parent, fn, depth } = this.runs.calls;
    const counts = new Map<number, number>();
    for (const { track, row, shownDepth } of this.lanes) {
      const [first, end] = this.window.map((time) => firstFrom(track, time));
      const stride = Math.ceil((end - first) / PLACES_SEARCHED);
      for (let i = first; i < end; i += stride) {
        for (let call = ofSample[i]; call > 0; call = parent[call]) {
          if (matches[fn[call]] && depth[call] <= shownDepth) {
            counts.set(row + depth[call], (counts.get(row + depth[call]) ?? 0) + stride);
          }
        }
      }
    }
    return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
  }

  read(sample: number, row: number): Reading {
    const { runs } = this;
    const lane = this.lanes.find((each) => row <= each.row + each.shownDepth);
    const depth = row - (lane?.row ?? 0);
    const [first, last] = runs.extent(sample, depth, this.gap);
    const [from, to] = [samples.time[first], runs.until[last]];
    const weight = samples.weight.subarray(first, last + 1).reduce((sum, each) => sum + each);
    const length = facts.isAggregate ? "" : `, ${formatTime(to - from)} long`;
    const call = runs.ancestor(runs.calls.ofSample[sample], depth);
    return {
      amounts: [["This run", { weight, samples: last - first + 1 }]],
      remark: `From ${formatSpan(from, to)}${length}`,
      zoom: { ...this.moveTo([from, Math.min(to, lifetime[1])]), selected: runs.calls.fn[call] },
    };
  }
}
