// What is selected, each restriction that can be undone, and what the search matches.
import { button, type Child, fill, make, span } from "../dom";
import { formatAmount, formatShare, formatSpan } from "../format";
import { shortNameOf } from "../model/names";
import type { Selection } from "../model/selection";
import type { Change, Store } from "../state";
import { wholeOf } from "./pieces";

function describeMatches(selection: Selection): Child[] {
  const { state, matchedCalls, amount } = selection;
  if (matchedCalls === undefined) {
    return state.search === "" ? [] : [span("wrong", "Not a regular expression")];
  }
  const matched = selection.amountIn(matchedCalls);
  const parts = [
    make("b", {}, formatShare(matched.weight, amount.weight)),
    ` of ${wholeOf(selection)} matched (${formatAmount(matched, state.event).join(", ")})`,
  ];
  const zoomed = selection.isGraph ? selection.zoomed : undefined;
  if (zoomed?.parent !== undefined) {
    const share = formatShare(zoomed.weightIn(matchedCalls), zoomed.weight);
    parts.push(", and ", make("b", {}, share), " of the zoomed frame");
  }
  return parts;
}

function restrictionsOf(selection: Selection): [label: string, undo: Change][] {
  const { range, focus, hidden, dropped, window } = selection.state;
  const restrictions: [string, Change][] = [];
  if (range.length > 0) {
    restrictions.push([formatSpan(...selection.range), { range: [] }]);
  }
  if (focus !== 0) {
    restrictions.push([`Focus: ${shortNameOf(focus)}`, { focus: 0, zoom: [], window: [] }]);
  }
  for (const fn of hidden) {
    restrictions.push([`Hidden: ${shortNameOf(fn)}`, { hidden: hidden.filter((f) => f !== fn) }]);
  }
  for (const fn of dropped) {
    const others = dropped.filter((each) => each !== fn);
    restrictions.push([`Dropped: ${shortNameOf(fn)}`, { dropped: others }]);
  }
  if (selection.isGraph && (window.length > 0 || selection.zoomed.depth > 0)) {
    const label = window.length > 0 ? "Zoomed" : `Zoom: ${shortNameOf(selection.zoomed.fn)}`;
    restrictions.push([label, { zoom: [], window: [], selected: 0 }]);
  }
  return restrictions;
}

export class Status {
  private readonly amount = make("span", { id: "amount" });
  private readonly chips = make("span", { id: "chips" });
  private readonly matched = make("output", { id: "matched" });
  readonly element = make("div", { id: "status" }, this.amount, this.chips, this.matched);

  constructor(private readonly store: Store) {}

  show(selection: Selection): void {
    const { amount, state, isPartial } = selection;
    const [weight, count] = formatAmount(amount, state.event);
    fill(this.amount, isPartial && "Selected: ", make("b", {}, weight), !!count && `, ${count}`);
    const chips = restrictionsOf(selection).map(([label, undo]) =>
      button(span("", label), `Undo this: ${label}`, () => this.store.set(undo)),
    );
    fill(this.chips, ...chips);
    fill(this.matched, ...describeMatches(selection));
  }
}
