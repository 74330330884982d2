// Fits names into boxes.
import { FONT, Surface } from "./surface";

const ruler = new Surface().context;
ruler.font = FONT;
const widths: number[] = [];

/** Measuring each character once is far quicker than measuring each name. */
function widthOf(code: number): number {
  return (widths[code] ??= ruler.measureText(String.fromCharCode(code)).width);
}

/** The index after the last character from `start` on that fits. */
function reach(name: string, start: number, room: number): number {
  let end = start;
  while (end < name.length && (room -= widthOf(name.charCodeAt(end))) >= 0) {
    end++;
  }
  return end;
}

/** As much of the name as fits. If it may, it gives up outer namespaces before it cuts the end. */
export function fitLabel(name: string, room: number, mayDropScopes: boolean): string {
  let start = 0;
  while (reach(name, start, room) < name.length) {
    const scope = mayDropScopes ? name.indexOf("::", start) : -1;
    if (scope < 0) {
      const end = reach(name, start, room - widthOf("…".charCodeAt(0)));
      return end - start < 2 ? "" : `${name.slice(start, end).replace(/[\ud800-\udbff]$/, "")}…`;
    }
    start = scope + 2;
  }
  return name.slice(start);
}
