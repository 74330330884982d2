// What is known about the box under the pointer.
import type { Reading } from "../canvas/scene";
import { fill, make } from "../dom";
import { sites } from "../model/data";
import { nameOf } from "../model/names";
import type { Selection } from "../model/selection";
import { amountsTable, origin } from "./pieces";

const MARGIN = 8;

export class Tooltip {
  readonly element = make("div", { id: "tooltip", hidden: true, ariaLive: "polite" });

  describe(site: number, { amounts, remark }: Reading, selection: Selection): void {
    fill(
      this.element,
      make("div", { className: "name" }, nameOf(sites.fn[site])),
      ...origin(site),
      amountsTable(amounts, selection),
      remark !== "" && make("p", { className: "faint" }, remark),
    );
  }

  /** Shows it below a row of this height, or above if only that has room. */
  showAt(x: number, top: number, height: number): void {
    const { element } = this;
    element.hidden = false;
    const left = Math.min(x + MARGIN, innerWidth - element.offsetWidth - MARGIN);
    const below = top + height + MARGIN;
    const fits = below + element.offsetHeight <= innerHeight;
    const y = fits ? below : top - MARGIN - element.offsetHeight;
    element.style.transform = `translate(${Math.max(left, 0)}px, ${Math.max(y, 0)}px)`;
  }

  hide(): void {
    this.element.hidden = true;
  }
}
