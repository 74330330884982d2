// Activity over time, by kind of code. Dragging on it selects a range for every view.
import { make, onDrag } from "../dom";
import { formatCount, formatTime, measureOf } from "../format";
import { type Calls, LEFT_OUT } from "../model/calls";
import { facts, functions, Kind, samples, type Span } from "../model/data";
import type { Selection } from "../model/selection";
import { isTime, lifetime, type Track } from "../model/tracks";
import { remember } from "../remember";
import type { Store } from "../state";
import { AXIS_HEIGHT, drawAxis } from "./axis";
import type { Palette } from "./palette";
import { within } from "./scene";
import { Surface } from "./surface";

const HEIGHT = 62;
const COLUMN = 3;
const LENGTH = lifetime[1] - lifetime[0];
/** A column has a layer for each kind, and one on top for what the search does not match. */
const UNMATCHED = facts.kinds.length;
const LAYERS = UNMATCHED + 1;

/** The weight in each layer of each column. A long sample is spread over those that it lasts. */
function spread(calls: Calls, tracks: Track[], count: number, isMatch?: Uint8Array): Float64Array {
  const cells = new Float64Array(count * LAYERS);
  const { time, weight } = samples;
  const width = LENGTH / count;
  const layerOf = calls.fn.map((fn, call) =>
    isMatch?.[call] === 0 ? UNMATCHED : functions.kind[fn],
  );
  for (const { first, end, hasLengths } of tracks) {
    for (let i = first; i < end; i++) {
      const call = calls.ofSample[i];
      let start = time[i] - lifetime[0];
      let rest = call === LEFT_OUT ? 0 : weight[i];
      for (let column = Math.floor(start / width); rest > 0 && column < count; column++) {
        const part = hasLengths ? Math.min(rest, (column + 1) * width - start) : rest;
        cells[column * LAYERS + layerOf[call]] += part;
        start += part;
        rest -= part;
      }
    }
  }
  return cells;
}

/** The weight of a full column. Many sleepers would dwarf the work, so they may go off the top. */
function scaleFor(columns: Float64Array[]): number {
  const totals = columns.map((layers) => layers.reduce((sum, weight) => sum + weight));
  const work = Math.max(...totals.map((total, column) => total - columns[column][Kind.Wait]));
  return Math.min(Math.max(...totals), 3 * work || Infinity);
}

export class Timeline {
  private readonly surface = new Surface();
  private readonly grip = make("div", { className: "grip", title: "Drag to move the range" });
  private readonly range = make("div", { className: "range" }, this.grip);
  private readonly peak = make("span", { className: "peak" });
  readonly element = make(
    "div",
    { id: "timeline", title: "Drag to select a range of time" },
    this.surface.canvas,
    this.peak,
    this.range,
  );
  private readonly drawOnce = remember(this.draw.bind(this), 1);

  constructor(private readonly store: Store) {
    onDrag(
      this.element,
      (press) => this.startDrag(press),
      () => store.set({ range: [] }),
    );
  }

  show({ calls, tracks, matchedCalls, range, state }: Selection, palette: Palette): void {
    this.drawOnce(calls, tracks, matchedCalls, palette, this.element.clientWidth);
    this.range.hidden = state.range.length === 0;
    this.range.style.left = `${(100 * (range[0] - lifetime[0])) / LENGTH}%`;
    this.range.style.width = `${(100 * (range[1] - range[0])) / LENGTH}%`;
    this.grip.textContent = formatTime(range[1] - range[0]);
  }

  private draw(
    calls: Calls,
    tracks: Track[],
    isMatch: Uint8Array | undefined,
    palette: Palette,
    width: number,
  ): void {
    const { context } = this.surface;
    const count = Math.max(Math.floor(width / COLUMN), 1);
    const cells = spread(calls, tracks, count, isMatch);
    const columns = Array.from({ length: count }, (_, column) =>
      cells.subarray(column * LAYERS, (column + 1) * LAYERS),
    );
    const peak = scaleFor(columns);
    const colours = [...facts.kinds.map((_, kind) => palette.colour(kind)), palette.rule];

    this.surface.reset(width, HEIGHT);
    columns.forEach((layers, column) => {
      const [left, right] = [column, column + 1].map((edge) => Math.round((edge * width) / count));
      let top = HEIGHT;
      layers.forEach((weight, layer) => {
        if (weight > 0) {
          const height = (weight / peak) * (HEIGHT - AXIS_HEIGHT);
          context.fillStyle = colours[layer];
          context.globalAlpha = layer === Kind.Wait ? 0.45 : 1;
          context.fillRect(left, (top -= height), right - left, height);
        }
      });
    });
    context.globalAlpha = 1;

    const { event } = this.store.state;
    const rate = peak / (LENGTH / count);
    this.peak.textContent = isTime(event)
      ? `top: ${rate.toFixed(1)} ${facts.events[event].name === "cpu" ? "CPUs" : "threads"}`
      : `top: ${formatCount(Math.round(rate * 1e9))} ${measureOf(event)}/s`;
    drawAxis(this.surface, palette, lifetime, this.peak.offsetWidth);
  }

  private startDrag(press: PointerEvent): (right: number) => void {
    const { left, width } = this.element.getBoundingClientRect();
    const [from, to] = this.store.state.range;
    const timeAt = (x: number): number =>
      Math.round(lifetime[0] + LENGTH * Math.min(Math.max((x - left) / width, 0), 1));
    return (right) => {
      const [start, end] = [timeAt(press.clientX), timeAt(press.clientX + right)];
      const range: Span =
        press.target === this.grip
          ? within(lifetime, from + end - start, to - from)
          : [Math.min(start, end), Math.max(start, end)];
      this.store.glide({ range: range[0] < range[1] ? range : [], window: [] });
    };
  }

  /** Moves the range by its own length, or selects a tenth at one end if there is none. */
  step(direction: number): void {
    const outside = direction > 0 ? lifetime[0] - LENGTH / 10 : lifetime[1];
    const [from = outside, to = outside + LENGTH / 10] = this.store.state.range;
    this.store.set({ range: within(lifetime, from + direction * (to - from), to - from) });
  }
}
