import { formatMoment } from "../format";
import type { Span } from "../model/data";
import type { Palette } from "./palette";
import type { Surface } from "./surface";

export const AXIS_HEIGHT = 18;
const LEAST_SPACING = 90;
const PADDING = 5;

/** Labels round times along the top, up to a margin, and rules lines behind the picture. */
export function drawAxis(surface: Surface, palette: Palette, [from, to]: Span, margin = 0): void {
  const { context, width, height } = surface;
  const least = Math.max(((to - from) * LEAST_SPACING) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  context.save();
  context.clearRect(0, 0, width, AXIS_HEIGHT);
  context.globalCompositeOperation = "destination-over";
  context.font = "11px system-ui, sans-serif";
  for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
    const x = Math.round(((tick * step - from) / (to - from)) * width);
    context.fillStyle = palette.rule;
    context.fillRect(x, 0, 1, height);
    const label = formatMoment(tick * step, step);
    if (x + PADDING + context.measureText(label).width <= width - margin) {
      context.fillStyle = palette.faint;
      context.fillText(label, x + PADDING, 13);
    }
  }
  context.restore();
}
