// Shows a scene, and lets the reader point, scroll, pan and zoom in it.
//
// The canvas is only as large as the view. It sticks in place while an empty block, as tall as the
// scene, scrolls behind it, so a deep stack costs no more to draw than a shallow one.
import { make, onDrag } from "../dom";
import { sites } from "../model/data";
import type { Selection } from "../model/selection";
import type { Tooltip } from "../parts/tooltip";
import type { Change, Store } from "../state";
import { type Box, Painter, ROW } from "./painter";
import type { Palette } from "./palette";
import { type Scene, within } from "./scene";
import { Surface } from "./surface";

/** The rows of callers that stay in view when the stage scrolls to a zoomed frame. */
const CALLERS_KEPT = 4;

interface Showing {
  scene: Scene<unknown>;
  selection: Selection;
  palette: Palette;
}

export class Stage {
  private readonly surface = new Surface();
  private readonly outline = make("div", { className: "outline", hidden: true });
  private readonly frame = make("div", { className: "frame" }, this.surface.canvas, this.outline);
  private readonly space = make("div", {}, this.frame);
  readonly element = make("div", { id: "stage", tabIndex: 0 }, this.space);
  private showing: Showing | undefined;
  private painter: Painter<unknown> | undefined;
  /** How far the stage is scrolled from row 0, and the scrollTop that this last gave. */
  private offset = 0;
  private scrollTop = 0;
  /** The box that the pointer or the arrow keys are on. */
  private cursor: Box<unknown> | undefined;

  constructor(
    private readonly store: Store,
    private readonly tooltip: Tooltip,
  ) {
    const { canvas } = this.surface;
    canvas.setAttribute("role", "img");
    canvas.ariaLabel = "Stacks as boxes. The arrow keys move among them.";
    canvas.onmousemove = (event): void => this.hover(event);
    canvas.onmouseleave = (): void => this.point(undefined);
    canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    onDrag(
      canvas,
      () => this.startDrag(),
      (event) => this.click(event),
    );
    this.element.onscroll = (): void => this.followScrollbar();
  }

  get pointedFunction(): number {
    return sites.fn[this.cursor?.site ?? 0];
  }

  show(showing: Showing | undefined): void {
    const before = this.showing;
    this.showing = showing;
    this.element.hidden = showing === undefined;
    if (showing === undefined) {
      this.point(undefined);
      return;
    }
    const { anchor } = showing.scene;
    const isNewView = showing.selection.state.view !== before?.selection.state.view;
    const offset = isNewView ? 0 : this.offset;
    const distance = anchor * ROW - offset;
    const isAstray = distance < 0 || distance > this.element.clientHeight / 2;
    const hasMoved = isNewView || anchor !== before?.scene.anchor;
    this.scrollTo(hasMoved && isAstray ? (anchor - CALLERS_KEPT) * ROW : offset);
    if (isNewView || showing.selection.state.search !== before.selection.state.search) {
      this.revealMatch(showing);
    }
  }

  private revealMatch({ scene, selection: { matches } }: Showing): void {
    const row = matches && scene.findMatch(matches);
    const distance = (row ?? 0) * ROW - this.offset;
    if (row !== undefined && (distance < 0 || distance + ROW > this.surface.height)) {
      this.scrollTo(row * ROW - this.surface.height / 3);
    }
  }

  /** Draws the scene at this distance from row 0, or as near to that as it goes. */
  private scrollTo(offset: number): void {
    if (this.showing === undefined) {
      return;
    }
    const { scene, selection, palette } = this.showing;
    const { element, surface } = this;
    const { clientWidth, clientHeight } = element;
    const slack = Math.max(scene.rowCount * ROW - clientHeight, 0);
    this.offset = Math.round(Math.min(Math.max(offset, 0), slack));
    this.space.style.height = `${clientHeight + slack}px`;
    surface.reset(clientWidth, clientHeight);
    element.scrollTop = scene.growsDown ? this.offset : slack - this.offset;
    this.scrollTop = element.scrollTop;

    const viewport = { offset: this.offset, growsDown: scene.growsDown };
    this.painter = new Painter(surface, palette, selection, viewport);
    scene.paint(this.painter);
    this.point(undefined);
  }

  private followScrollbar(): void {
    const down = this.element.scrollTop - this.scrollTop;
    if (down !== 0) {
      this.scrollTo(this.offset + (this.showing?.scene.growsDown ? down : -down));
    }
  }

  /** Widens the view by a factor, about a point at this share of it. */
  zoomBy(factor: number, pivot = 0.5): void {
    const scene = this.showing?.scene;
    if (scene !== undefined) {
      const [from, to] = scene.window;
      const width = Math.max((to - from) * factor, scene.leastWidth);
      const start = from + (to - from - width) * pivot;
      this.store.glide(scene.moveTo(within(scene.bounds, start, width)));
    }
  }

  /** Moves the view right by this share of its width. */
  panBy(share: number, scene = this.showing?.scene): void {
    if (scene !== undefined) {
      const [from, to] = scene.window;
      this.store.glide(scene.moveTo(within(scene.bounds, from + (to - from) * share, to - from)));
    }
  }

  private turnWheel(event: WheelEvent): void {
    const { width } = this.surface;
    const { deltaX, deltaY } = event;
    if (event.ctrlKey || event.metaKey) {
      // A pinch sends small steps, and a wheel sends large ones.
      this.zoomBy(Math.exp(Math.min(Math.max(deltaY, -30), 30) / 100), event.offsetX / width);
    } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) {
      this.panBy((deltaX || deltaY) / width);
    } else {
      return;
    }
    event.preventDefault();
  }

  private startDrag(): (right: number, down: number) => void {
    const { offset, showing } = this;
    return (right, down) => {
      this.offset = offset + (showing?.scene.growsDown ? -down : down);
      this.panBy(-right / this.surface.width, showing?.scene);
    };
  }

  private controlAt({ offsetY }: MouseEvent): Change | undefined {
    return this.painter && this.showing?.scene.controlAt?.(this.painter, offsetY);
  }

  private boxAt(event: MouseEvent): Box<unknown> | undefined {
    const { offsetX, offsetY } = event;
    const boxes = this.controlAt(event) ? [] : this.painter?.boxesIn(this.painter.rowAt(offsetY));
    return boxes?.find(({ left, right }) => offsetX >= left && offsetX < right);
  }

  private hover(event: MouseEvent): void {
    const box = event.buttons === 0 ? this.boxAt(event) : undefined;
    const isControl = Object.keys(this.controlAt(event) ?? {}).length > 0;
    this.surface.canvas.style.cursor = box || isControl ? "pointer" : "";
    this.point(box, event.offsetX);
  }

  private click(event: MouseEvent): void {
    // The first click of two has zoomed, so the second would land on some other box.
    if (event.detail <= 1) {
      this.cursor = this.boxAt(event);
      this.store.set(this.controlAt(event) ?? this.zoomAtCursor() ?? { selected: 0 });
    }
  }

  private zoomAtCursor(): Change | undefined {
    return this.cursor && this.showing?.scene.read(this.cursor.item, this.cursor.row).zoom;
  }

  private point(box: Box<unknown> | undefined, x = box?.left ?? 0): void {
    const { painter, showing } = this;
    const isNew = box !== this.cursor;
    this.cursor = box;
    this.outline.hidden = box === undefined;
    if (box === undefined || painter === undefined || showing === undefined) {
      this.tooltip.hide();
      return;
    }
    const top = painter.topOf(box.row);
    const place = { left: `${box.left}px`, top: `${top}px`, width: `${box.right - box.left}px` };
    Object.assign(this.outline.style, place);
    if (isNew) {
      this.tooltip.describe(box.site, showing.scene.read(box.item, box.row), showing.selection);
    }
    const corner = this.frame.getBoundingClientRect();
    this.tooltip.showAt(corner.left + x, corner.top + top, ROW);
  }

  /** Puts the cursor on the box at this place, and scrolls to it if need be. */
  private pointAt(row: number, x: number): void {
    const least = (row + 2) * ROW - this.surface.height;
    this.scrollTo(Math.min(Math.max(this.offset, least), (row - 2) * ROW));
    this.point(this.painter?.boxesIn(row).find(({ left, right }) => x >= left && x < right));
  }

  /** Moves the cursor to the next box across the screen, or to the widest one up or down it. */
  step(right: number, down: number): void {
    const { painter, cursor, showing } = this;
    if (painter === undefined || showing === undefined) {
      return;
    }
    this.element.focus({ preventScroll: true });
    const next = cursor
      ? painter.neighbour(cursor, right, showing.scene.growsDown ? down : -down)
      : painter.firstFrom(Math.max(showing.scene.anchor, Math.ceil(this.offset / ROW)));
    if (next !== undefined) {
      this.pointAt(next.row, next.left);
    }
  }

  /** Zooms to the box under the cursor, and leaves the cursor on it. */
  enter(): void {
    const { cursor } = this;
    if (cursor !== undefined) {
      this.store.set(this.zoomAtCursor() ?? {});
      this.pointAt(cursor.row, this.surface.width / 2);
    }
  }
}
