// The flame graph, top-down or bottom-up.
import { formatShare } from "../format";
import type { Span } from "../model/data";
import { type Flame, TopDown } from "../model/flames";
import { isFrame, shortNameOf } from "../model/names";
import type { Selection } from "../model/selection";
import type { Change } from "../state";
import type { Painter } from "./painter";
import { PLACES_SEARCHED, type Reading, type Scene } from "./scene";

/** In pixels: the least box whose children are drawn. */
const NARROWEST = 0.6;

export class Graph implements Scene<Flame> {
  readonly rowCount: number;
  readonly growsDown: boolean;
  readonly anchor: number;
  readonly window: Span;
  readonly bounds: Span = [0, 1];
  readonly leastWidth = 1e-9;
  private readonly root: Flame;
  private readonly zoomed: Flame;

  constructor(selection: Selection) {
    const { window, inverted } = selection.state;
    const root = (this.root = selection.root);
    const zoomed = (this.zoomed = selection.zoomed);
    const isFree = window.length > 0;
    this.window = isFree
      ? [window[0], window[1]]
      : [zoomed.start / root.weight, (zoomed.start + zoomed.weight) / root.weight];
    this.rowCount = (isFree ? root : zoomed).reach + 2;
    this.growsDown = inverted;
    this.anchor = zoomed.depth;
  }

  moveTo(window: Span): Change {
    return window[1] - window[0] < 1 ? { window } : { window: [], zoom: [] };
  }

  paint(painter: Painter<Flame>): void {
    const [from, to] = this.window.map((share) => share * this.root.weight);
    const scale = painter.width / (to - from);
    const pending = [this.root];
    for (let flame; (flame = pending.pop()) !== undefined; ) {
      const left = (flame.start - from) * scale;
      const right = left + flame.weight * scale;
      const isPale = flame.depth < this.zoomed.depth && left < 0.5 && right > painter.width - 0.5;
      painter.add(flame.depth, left, right, flame.site, flame, isPale);
      const isSeen = Math.min(right, painter.width) - Math.max(left, 0) >= NARROWEST;
      if (isSeen && flame.depth < painter.lastRow && flame.reach >= painter.firstRow) {
        flame.children.forEach((child) => pending.push(child));
      }
    }
    painter.finish();
  }

  findMatch(matches: Uint8Array): number | undefined {
    let widest: Flame | undefined;
    const pending = [this.zoomed];
    for (let flame; (flame = pending.pop()) !== undefined; ) {
      if (flame.weight <= (widest?.weight ?? this.zoomed.weight / PLACES_SEARCHED)) {
        continue;
      }
      if (matches[flame.fn]) {
        widest = flame;
      } else {
        flame.children.forEach((child) => pending.push(child));
      }
    }
    return widest?.depth;
  }

  read(flame: Flame): Reading {
    const { parent, fn } = flame;
    const amounts: Reading["amounts"] =
      flame instanceof TopDown
        ? [
            ["Total", flame],
            ["Self", flame.self],
          ]
        : [[flame.depth === 1 ? "Self" : "This way", flame]];
    return {
      amounts,
      remark: parent?.parent
        ? `${formatShare(flame.weight, parent.weight)} of ${shortNameOf(parent.fn)}`
        : "",
      zoom: { zoom: flame.path, window: [], selected: isFrame(fn) ? fn : 0 },
    };
  }
}
