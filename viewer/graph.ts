import type { Kind } from "./data";
import type { Tree } from "./tree";

const ROW = 18;
const PADDING = 4;
const NARROWEST = 0.25;
const FONT = "12px ui-monospace, 'DejaVu Sans Mono', monospace";

interface Box {
  node: number;
  x: number;
  width: number;
}

export function colour(kind: Kind, shade: number): string {
  return `hsl(${kind.hue} ${kind.saturation}% ${66 + (shade % 13)}%)`;
}

/** Draws the flame graph. The canvas stays in view while `space`, as tall as the graph, scrolls. */
export class Graph {
  focus = 0;
  /** For each string, whether it matches the search. */
  matches: boolean[] | undefined;
  private rows: Box[][] = [];

  constructor(
    private readonly tree: Tree,
    private readonly scroller: HTMLElement,
    private readonly space: HTMLElement,
    private readonly canvas: HTMLCanvasElement,
  ) {}

  /** Lays the graph out for its focus and its width, and keeps the root's end where it was. */
  layOut(): void {
    const { tree, scroller, focus } = this;
    const width = scroller.clientWidth;
    const scale = width / Math.max(tree.total(focus), 1);
    this.rows = [];
    for (let node = focus; node !== 0; ) {
      node = tree.parent[node];
      this.rows[tree.depth(node)] = [{ node, x: 0, width }];
    }
    for (let node = focus; node < tree.end[focus]; ) {
      const box = {
        node,
        x: (tree.start[node] - tree.start[focus]) * scale,
        width: tree.total(node) * scale,
      };
      if (box.width >= NARROWEST) {
        (this.rows[tree.depth(node)] ??= []).push(box);
      }
      node = box.width >= NARROWEST ? node + 1 : tree.end[node];
    }

    const below = this.hiddenBelow();
    this.space.style.height = `${Math.max(this.rows.length * ROW, scroller.clientHeight)}px`;
    scroller.scrollTop = this.space.offsetHeight - scroller.clientHeight - below;
    this.draw();
  }

  private hiddenBelow(): number {
    const { scroller } = this;
    return Math.max(this.space.offsetHeight - scroller.clientHeight - scroller.scrollTop, 0);
  }

  private depthAt(y: number): number {
    return Math.floor((this.scroller.clientHeight - y + this.hiddenBelow()) / ROW);
  }

  nodeAt(x: number, y: number): number | undefined {
    return this.rows[this.depthAt(y)]?.find((box) => x >= box.x && x < box.x + box.width)?.node;
  }

  draw(): void {
    const { canvas, scroller } = this;
    const context = canvas.getContext("2d");
    if (context === null) {
      return;
    }
    canvas.style.width = `${scroller.clientWidth}px`;
    canvas.style.height = `${scroller.clientHeight}px`;
    canvas.width = scroller.clientWidth * devicePixelRatio;
    canvas.height = scroller.clientHeight * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = FONT;

    const characterWidth = context.measureText("m").width;
    const bottom = scroller.clientHeight + this.hiddenBelow();
    for (let depth = this.depthAt(scroller.clientHeight); depth <= this.depthAt(0); depth++) {
      for (const box of this.rows[depth] ?? []) {
        this.drawBox(context, box, bottom - (depth + 1) * ROW, characterWidth);
      }
    }
  }

  private drawBox(
    context: CanvasRenderingContext2D,
    { node, x, width }: Box,
    y: number,
    characterWidth: number,
  ): void {
    const { tree, matches } = this;
    const isDimmed = matches ? !matches[tree.nameIndex(node)] : node < this.focus;
    context.globalAlpha = isDimmed ? 0.35 : 1;
    context.fillStyle = colour(tree.data.kinds[tree.kind(node)], tree.nameIndex(node) * 5);
    context.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);

    const room = Math.floor((width - 2 * PADDING) / characterWidth);
    if (room >= 3) {
      const name = tree.name(node);
      context.globalAlpha = 1;
      context.fillStyle = isDimmed ? "#808080" : "#000";
      const text = name.length > room ? `${name.slice(0, room - 1)}…` : name;
      context.fillText(text, x + PADDING, y + ROW - 5);
    }
  }
}
