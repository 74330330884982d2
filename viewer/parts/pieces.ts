// What the tooltip, the panel and the table have in common.
import type { Palette } from "../canvas/palette";
import { make, span, withBar } from "../dom";
import { formatAmount, formatShare, measureOf } from "../format";
import { facts, functions, Kind, sites } from "../model/data";
import { kindOf, moduleOf, nameOf, placeOf, shortNameOf } from "../model/names";
import type { Selection } from "../model/selection";
import type { Amount } from "../model/weights";

/** What shares are shares of. */
export function wholeOf({ isPartial, state }: Selection): string {
  return isPartial ? "the selection" : `all ${measureOf(state.event)}`;
}

export function swatch(kind: Kind, palette: Palette): HTMLElement {
  const isStriped = kind === Kind.Wait || kind === Kind.Cut;
  const element = make("i", { className: isStriped ? "swatch striped" : "swatch" });
  element.title = facts.kinds[kind].label;
  element.style.backgroundColor = palette.colour(kind);
  return element;
}

/** Lines that say where the code is. */
export function origin(site: number): HTMLElement[] {
  const fn = sites.fn[site];
  const kind = kindOf(site);
  const isFile = kind !== Kind.Kernel && kind !== Kind.Generated && moduleOf(fn) !== "";
  const what = facts.kinds[kind].label + (isFile ? ` · ${moduleOf(fn)}` : "");
  const lines = fn === 0 ? [] : [placeOf(site), what].filter(Boolean);
  return lines.map((text) => make("p", { className: "faint" }, text));
}

export function numberCell(text: string): HTMLElement {
  return make("td", { className: "number" }, text);
}

export function shareCell(part: number, whole: number): HTMLElement {
  return withBar(numberCell(formatShare(part, whole)), part / whole);
}

/** Where room is short, the name's scopes give way before its last part does. */
export function nameCell(fn: number, { state }: Selection, palette: Palette): HTMLElement {
  const name = (state.short ? shortNameOf : nameOf)(fn);
  const split = state.short ? Math.max(name.lastIndexOf("::"), 0) : 0;
  const parts = [span("scopes faint", name.slice(0, split)), span("", name.slice(split))];
  const content = make("div", {}, swatch(functions.kind[fn], palette), ...parts);
  return make("td", { className: "function", title: nameOf(fn) }, content);
}

/** Each amount with its unit, and as a share. */
export function amountsTable(amounts: [string, Amount][], selection: Selection): HTMLElement {
  const rows = amounts.map(([label, amount], row) =>
    make(
      "tr",
      {},
      make("th", {}, label),
      ...formatAmount(amount, selection.state.event).map(numberCell),
      numberCell(formatShare(amount.weight, selection.amount.weight)),
      row === 0 && make("td", { className: "faint whole" }, `of ${wholeOf(selection)}`),
    ),
  );
  return make("table", { className: "amounts" }, ...rows);
}
