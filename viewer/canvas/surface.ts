import { make } from "../dom";

export const FONT = "12px system-ui, sans-serif";

/** A canvas that is drawn on in CSS pixels, and is sharp on any screen. */
export class Surface {
  readonly canvas = make("canvas");
  readonly context = this.canvas.getContext("2d") as CanvasRenderingContext2D;
  width = 0;
  height = 0;

  /** Gives it a size, and clears it. */
  reset(width: number, height: number, ratio = devicePixelRatio): void {
    const { canvas, context } = this;
    const [across, down] = [width, height].map((size) => Math.max(Math.round(size * ratio), 1));
    if (canvas.width !== across || canvas.height !== down) {
      Object.assign(canvas, { width: across, height: down });
    }
    Object.assign(this, { width, height });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, width + 1, height + 1);
    context.font = FONT;
    // This turns off kerning and ligatures, so a label is as wide as its characters together.
    context.textRendering = "optimizeSpeed";
    context.imageSmoothingEnabled = false;
  }
}
