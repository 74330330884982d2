// Paints rows of boxes, for the graphs and the chart alike.
//
// A view can hold 50,000 boxes, most of them a pixel wide, and that many calls to fillRect() would
// take several frames. So each row is filled in as one line of an image, which is then stretched to
// the row's height. Only the few wide boxes cost calls of their own, for their labels.
import { Kind, sites } from "../model/data";
import { kindOf, nameOf, shortNameOf } from "../model/names";
import type { Selection } from "../model/selection";
import { fitLabel } from "./labels";
import { type Palette, SHADES, Tone } from "./palette";
import { FONT, Surface } from "./surface";

export const ROW = 18;
const PADDING = 4;
const BASELINE = 13;
/** In pixels: the least box that has a gap after it, and the least that may have a label. */
const WIDE = 3;
const LABELLED = 26;

/** A box as it was painted, cut to the edges of the view. `item` is the scene's own name for it. */
export interface Box<Item> {
  row: number;
  left: number;
  right: number;
  site: number;
  tone: Tone;
  item: Item;
}

export interface Viewport {
  /** How far the view is scrolled from row 0, which is at the top or else at the bottom. */
  offset: number;
  growsDown: boolean;
}

function widthOf({ left, right }: Box<unknown>): number {
  return right - left;
}

function widest<Item>(boxes: Box<Item>[]): Box<Item> | undefined {
  return [...boxes].sort((a, b) => widthOf(b) - widthOf(a))[0];
}

const lines = new Surface();

function makeStripes(): HTMLCanvasElement {
  const tile = new Surface();
  tile.reset(6, 6, 1);
  tile.context.fillStyle = "#ffffff59";
  for (let i = 0; i < 12; i++) {
    tile.context.fillRect((i >> 1) + (i & 1), 5 - (i >> 1), 1, 1);
  }
  return tile.canvas;
}

const stripes = makeStripes();

export class Painter<Item> {
  readonly width: number;
  /** The rows in view, with one more on either side for the keyboard to move to. */
  readonly firstRow: number;
  readonly lastRow: number;
  private readonly rows: Box<Item>[][];
  private readonly wide: Box<Item>[] = [];
  private readonly image: ImageData;
  private readonly pixels: Int32Array;
  private readonly matches: Uint8Array | undefined;
  private readonly ratio = devicePixelRatio;

  constructor(
    readonly surface: Surface,
    readonly palette: Palette,
    private readonly selection: Selection,
    private readonly viewport: Viewport,
  ) {
    this.width = surface.width;
    this.firstRow = Math.max(Math.floor(viewport.offset / ROW) - 1, 0);
    this.lastRow = Math.floor((viewport.offset + surface.height) / ROW) + 1;
    this.rows = Array.from({ length: this.lastRow - this.firstRow + 1 }, () => []);
    this.image = new ImageData(surface.canvas.width, this.rows.length);
    this.pixels = new Int32Array(this.image.data.buffer);
    this.matches = selection.matches;
  }

  topOf(row: number): number {
    const distance = row * ROW - this.viewport.offset;
    return this.viewport.growsDown ? distance : this.surface.height - distance - ROW;
  }

  rowAt(y: number): number {
    const { growsDown, offset } = this.viewport;
    return Math.floor(((growsDown ? y : this.surface.height - y) + offset) / ROW);
  }

  boxesIn(row: number): Box<Item>[] {
    return this.rows[row - this.firstRow] ?? [];
  }

  /** The widest box of the first row from this one on that has any. */
  firstFrom(row: number): Box<Item> | undefined {
    const rows = this.rows.slice(Math.max(row - this.firstRow, 0));
    return widest(rows.find((boxes) => boxes.length > 0) ?? []);
  }

  /** The next box to the right (1) or left (-1), or the widest that it touches in another row. */
  neighbour(box: Box<Item>, across: number, rows: number): Box<Item> | undefined {
    const boxes = this.boxesIn(box.row + rows);
    if (rows !== 0) {
      return widest(boxes.filter(({ left, right }) => left < box.right && right > box.left));
    }
    const distance = ({ left }: Box<Item>): number => (left - box.left) * across;
    return boxes.filter((each) => distance(each) > 0).sort((a, b) => distance(a) - distance(b))[0];
  }

  /** Adds a box, unless it is out of view or falls between two pixels. */
  add(row: number, from: number, to: number, site: number, item: Item, isPale = false): void {
    const { pixels, matches, ratio } = this;
    const start = Math.round(Math.max(from, 0) * ratio);
    const end = Math.min(Math.round(to * ratio), this.image.width);
    if (end <= start || row < this.firstRow || row > this.lastRow) {
      return;
    }
    const fn = sites.fn[site];
    const tone = matches?.[fn] === 0 ? Tone.Muted : isPale && !matches ? Tone.Pale : Tone.Plain;
    const pixel = this.palette.pixel(kindOf(site), tone, (2 * fn) % SHADES);
    const line = (row - this.firstRow) * this.image.width;
    const isWide = end - start >= WIDE * ratio;
    const gap = isWide && to < this.width ? 1 : 0;
    for (let x = start; x < end - gap; x++) {
      pixels[line + x] = pixel;
    }
    const box = { row, left: start / ratio, right: end / ratio, site, tone, item };
    this.boxesIn(row).push(box);
    if (isWide) {
      this.wide.push(box);
    }
  }

  /** Puts the boxes on the canvas. */
  finish(): void {
    const { image, surface, ratio } = this;
    const { context } = surface;
    const snap = (y: number): number => Math.round(y * ratio) / ratio;
    lines.reset(image.width, image.height, 1);
    lines.context.putImageData(image, 0, 0);
    this.rows.forEach((boxes, line) => {
      if (boxes.length > 0) {
        const top = snap(this.topOf(this.firstRow + line));
        const [width, height] = [image.width / ratio, snap(ROW - 1)];
        context.drawImage(lines.canvas, 0, line, image.width, 1, 0, top, width, height);
      }
    });

    this.drawMarks(this.wide);
    const labelled = this.wide.filter((box) => widthOf(box) >= LABELLED);
    for (const isInlined of [1, 0]) {
      context.font = isInlined ? `italic ${FONT}` : FONT;
      this.drawLabels(labelled.filter((box) => sites.isInlined[box.site] === isInlined));
    }
  }

  /** Stripes what is not code, and outlines the selected function wherever it is. */
  private drawMarks(boxes: Box<Item>[]): void {
    const { context } = this.surface;
    const { selected } = this.selection.state;
    context.fillStyle = context.createPattern(stripes, "repeat") ?? "transparent";
    context.strokeStyle = this.palette.ink;
    for (const { row, left, right, site, tone } of boxes) {
      const kind = kindOf(site);
      if (tone === Tone.Plain && (kind === Kind.Wait || kind === Kind.Cut)) {
        context.fillRect(left, this.topOf(row), right - left - 1, ROW - 1);
      }
      if (selected !== 0 && sites.fn[site] === selected) {
        context.strokeRect(left + 0.5, this.topOf(row) + 0.5, right - left - 2, ROW - 2);
      }
    }
  }

  private drawLabels(boxes: Box<Item>[]): void {
    const { context } = this.surface;
    const { short } = this.selection.state;
    let inUse: Tone | undefined;
    for (const { row, left, right, site, tone } of boxes) {
      if (tone !== inUse) {
        context.fillStyle = this.palette.labels[(inUse = tone)];
      }
      const name = (short ? shortNameOf : nameOf)(sites.fn[site]);
      const label = fitLabel(name, right - left - 2 * PADDING, short);
      context.fillText(label, left + PADDING, this.topOf(row) + BASELINE);
    }
  }

  /** A band across the view, with a title and a fainter remark. */
  drawHeading(top: number, title: string, remark: string): void {
    const { context } = this.surface;
    context.fillStyle = this.palette.band;
    context.fillRect(0, top, this.width, ROW);
    context.fillStyle = this.palette.ink;
    context.font = `600 ${FONT}`;
    context.fillText(title, PADDING, top + BASELINE);
    const { width } = context.measureText(title);
    context.fillStyle = this.palette.faint;
    context.font = FONT;
    context.fillText(remark, width + 4 * PADDING, top + BASELINE);
  }
}
