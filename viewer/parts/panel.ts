// The selected function with its callers, callees and lines, or else the hottest functions.
import type { Palette } from "../canvas/palette";
import { ACTIONS, copyName } from "../commands";
import { button, type Child, fill, make, span } from "../dom";
import { formatCount, formatWeight } from "../format";
import { facts, functions } from "../model/data";
import { nameOf } from "../model/names";
import type { Selection } from "../model/selection";
import { type FunctionTally, type Tally, tally } from "../model/weights";
import type { Store } from "../state";
import { listLines, revealHotLines } from "./lines";
import { amountsTable, nameCell, numberCell, origin, shareCell } from "./pieces";

const HOTTEST = 40;
const NEIGHBOURS = 8;

interface Listing {
  title: string;
  remark: string;
  rows: Tally[];
  measure: "self" | "total";
  /** What its shares are of. */
  whole: number;
  /** How many rows it has until it is asked for more. */
  length: number;
}

export class Panel {
  readonly element = make("aside", { id: "panel", className: facts.excerpts ? "wide" : "" });
  private shown = 0;

  constructor(private readonly store: Store) {}

  show(selection: Selection, palette: Palette): void {
    const { selected } = selection.state;
    const own = selection.functions.find(({ key }) => key === selected);
    const list = (listing: Listing): Child => this.list(listing, selection, palette);
    if (own === undefined) {
      fill(this.element, list(hottest(selection)));
    } else {
      const lines = listLines(own, selection);
      const neighbours = neighboursOf(own, selection).map(list);
      fill(this.element, this.introduce(own, selection), lines, ...neighbours);
      revealHotLines(this.element);
    }
    if (selected !== this.shown) {
      this.element.scrollTop = 0;
    }
    this.shown = selected;
  }

  private introduce(own: FunctionTally, selection: Selection): HTMLElement {
    const { key, hottestSite, self, total } = own;
    const { store } = this;
    const actions = ACTIONS.map((action) =>
      button(action.label, `${action.help} (${action.key})`, () =>
        store.set(action.change(store.state, key)),
      ),
    );
    return make(
      "section",
      { id: "function" },
      button("×", "Back to the hottest functions", () => store.set({ selected: 0 })),
      make("div", { className: "name" }, nameOf(key)),
      ...origin(hottestSite),
      make("h2", {}, "In all its calls"),
      amountsTable(
        [
          ["Total", total],
          ["Self", self],
        ],
        selection,
      ),
      make(
        "div",
        { className: "actions" },
        ...actions,
        button("Copy", "Copy its whole name (c)", () => copyName(key)),
      ),
    );
  }

  private list(listing: Listing, selection: Selection, palette: Palette): Child {
    const { title, remark, measure, whole, length } = listing;
    const rows = [...listing.rows].sort((a, b) => b[measure].weight - a[measure].weight);
    const table = make("table", { className: "list" });
    const makeRow = ({ key, [measure]: { weight } }: Tally): HTMLElement => {
      const onclick = (): void => this.store.set({ selected: key });
      const onkeydown = (event: KeyboardEvent): void => {
        if (event.key === "Enter") {
          onclick();
        }
      };
      return make(
        "tr",
        { tabIndex: 0, onclick, onkeydown },
        shareCell(weight, whole),
        numberCell(formatWeight(weight, selection.state.event)),
        nameCell(key, selection, palette),
      );
    };
    const extend = (count: number): void => {
      table.append(...rows.slice(table.rows.length, count).map(makeRow));
      more.hidden = count >= rows.length;
      more.textContent = `${formatCount(rows.length - count)} more`;
    };
    const more = button("", "Show more", () => extend(4 * table.rows.length));
    extend(length);
    const heading = make("h2", {}, title, span("faint", remark));
    const id = title.toLowerCase();
    return rows.length > 0 && make("section", { id }, heading, table, more);
  }
}

function hottest({ functions: all, matches, amount }: Selection): Listing {
  return {
    title: matches ? "Matches" : "Hottest",
    remark: matches ? "with their callees" : "without their callees",
    rows: all.filter(({ key, self }) => (matches ? matches[key] : self.samples > 0)),
    measure: matches ? "total" : "self",
    whole: amount.weight,
    length: HOTTEST,
  };
}

function neighboursOf({ key, total }: Tally, { details }: Selection): Listing[] {
  const { fn, parent } = details.calls;
  const listing = (title: string, keyOf: (call: number) => number): Listing => ({
    title,
    remark: "as shares of its total",
    rows: tally(details, functions.name.length, keyOf),
    measure: "total",
    whole: total.weight,
    length: NEIGHBOURS,
  });
  return [
    listing("Callers", (call) => (fn[call] === key ? fn[parent[call]] : 0)),
    listing("Callees", (call) => (fn[parent[call]] === key ? fn[call] : 0)),
  ];
}
