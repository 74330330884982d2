import { formatMoment } from "../format";
import type { Span } from "../model/data";
import type { Palette } from "./palette";
import type { Surface } from "./surface";

export const AXIS_HEIGHT = 18;
const LEAST_SPACING = 90;

/** Labels round times along the top, and rules a line down from each, behind what is drawn. */
export function drawAxis(surface: Surface, palette: Palette, [from, to]: Span): void {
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
    context.fillStyle = palette.faint;
    context.fillText(formatMoment(tick * step, step), x + 5, 13);
  }
  context.restore();
}
