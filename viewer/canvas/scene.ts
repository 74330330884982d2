import type { Span } from "../model/data";
import type { Amount } from "../model/weights";
import type { Change } from "../state";
import type { Painter } from "./painter";

/** A match that is narrower than one part in so many is not worth scrolling to. */
export const PLACES_SEARCHED = 500;

/** What there is to say about a box, and what a click on it does. */
export interface Reading {
  amounts: [label: string, amount: Amount][];
  remark: string;
  zoom: Change;
}

/** A picture made of rows of boxes. The stage scrolls it, and lets the reader move about in it. */
export interface Scene<Item> {
  readonly rowCount: number;
  readonly growsDown: boolean;
  /** The row that should be in view whenever this changes. */
  readonly anchor: number;
  /** The stretch that is in view, all that could be, and the least that may be. */
  readonly window: Span;
  readonly bounds: Span;
  readonly leastWidth: number;

  /** The change that brings this stretch into view. */
  moveTo(window: Span): Change;
  paint(painter: Painter<Item>): void;
  read(item: Item, row: number): Reading;
  /** The row in which the search matches most, if there is one. */
  findMatch(matches: Uint8Array): number | undefined;
  /** What a click at this height does, if there is something other than boxes there. */
  controlAt?(painter: Painter<Item>, y: number): Change | undefined;
}

/** A stretch of this width that starts as near to `from` as the bounds allow. */
export function within([least, most]: Span, from: number, width: number): Span {
  const start = Math.max(Math.min(from, most - width), least);
  return [start, Math.min(start + width, most)];
}
