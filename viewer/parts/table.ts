// The table of functions.
import type { Palette } from "../canvas/palette";
import { button, fill, make } from "../dom";
import { formatCount, formatWeight, measureOf, SAMPLES } from "../format";
import { facts } from "../model/data";
import { baseName, moduleOf, placeOf, shortNameOf } from "../model/names";
import type { Selection } from "../model/selection";
import { byTotal, type FunctionTally as Row } from "../model/weights";
import { remember } from "../remember";
import type { Store } from "../state";
import { nameCell, numberCell, shareCell } from "./pieces";

/** How many more rows are made each time that the end comes into view. */
const BATCH = 100;

type Order = (a: Row, b: Row) => number;

function byText(textOf: (row: Row) => string): Order {
  const { compare } = new Intl.Collator("en", { numeric: true });
  return (a, b) => compare(textOf(a), textOf(b));
}

const moduleName = ({ key }: Row): string => baseName(moduleOf(key));
const placeName = (row: Row): string => baseName(placeOf(row.hottestSite));

const bySelf: Order = (a, b) => b.self.weight - a.self.weight || byTotal(a, b);
const ORDERS = new Map<string, Order>([
  ["self", bySelf],
  ["total", byTotal],
  ["function", byText(({ key }) => shortNameOf(key))],
  ["module", byText(moduleName)],
  ["line", byText(placeName)],
]);

const arrange = remember((rows: Row[], sort: string, matches: Uint8Array | undefined) => {
  const order = ORDERS.get(sort.replace("-", "")) ?? bySelf;
  const sign = sort.startsWith("-") ? -1 : 1;
  return rows
    .filter(({ key }) => matches?.[key] !== 0)
    .sort((a, b) => sign * order(a, b) || bySelf(a, b));
}, 1);

function makeRow(row: Row, selection: Selection, palette: Palette): HTMLElement {
  const amounts = [row.self, row.total].flatMap(({ weight, samples }) => [
    shareCell(weight, selection.amount.weight),
    numberCell(formatWeight(weight, selection.state.event)),
    !facts.isAggregate && numberCell(formatCount(samples)),
  ]);
  return make(
    "tr",
    {},
    ...amounts,
    nameCell(row.key, selection, palette),
    make("td", { className: "faint", title: moduleOf(row.key) }, moduleName(row)),
    make("td", { className: "faint", title: placeOf(row.hottestSite) }, placeName(row)),
  );
}

export class Table {
  private readonly head = make("thead");
  private readonly body = make("tbody");
  private readonly remark = make("p", { className: "faint" });
  readonly element = make(
    "div",
    { id: "table" },
    make("table", { className: "list" }, this.head, this.body),
    this.remark,
  );
  private rows: Row[] = [];
  private makeRow: (row: Row) => HTMLElement = () => make("tr");

  constructor(private readonly store: Store) {
    this.element.onscroll = (): void => {
      const { scrollTop, scrollHeight, clientHeight } = this.element;
      if (scrollTop + 2 * clientHeight > scrollHeight) {
        this.extend(this.body.rows.length + BATCH);
      }
    };
  }

  show(selection: Selection, palette: Palette): void {
    const rows = arrange(selection.functions, selection.state.sort, selection.matches);
    this.makeRow = (row): HTMLElement => makeRow(row, selection, palette);
    this.showHead(selection);
    const count = rows === this.rows ? this.body.rows.length : BATCH;
    this.rows = rows;
    fill(this.body);
    this.extend(count);
    this.remark.textContent = rows.length === 0 ? "No function matches." : "";
  }

  private showHead({ state }: Selection): void {
    const heading = (column: string): HTMLElement => {
      const sort = state.sort === column ? `-${column}` : column;
      const arrow = state.sort === column ? " ▾" : state.sort === `-${column}` ? " ▴" : "";
      const label = button(column + arrow, `Sort by ${column}`, () => this.store.set({ sort }));
      return make("th", { className: column }, label);
    };
    const units = [measureOf(state.event), ...(facts.isAggregate ? [] : [SAMPLES])];
    const cells = [...ORDERS.keys()].flatMap((column) =>
      column === "self" || column === "total"
        ? [heading(column), ...units.map((unit) => make("th", { className: "unit" }, unit))]
        : [heading(column)],
    );
    fill(this.head, make("tr", {}, ...cells));
  }

  private extend(count: number): void {
    for (const row of this.rows.slice(this.body.rows.length, count)) {
      const element = this.body.appendChild(this.makeRow(row));
      element.ariaSelected = String(row.key === this.store.state.selected);
      element.onclick = (): void => this.store.set({ selected: row.key, panel: true });
    }
  }

  /** Selects the next row or the one before. */
  step(down: number): void {
    const index = this.rows.findIndex(({ key }) => key === this.store.state.selected) + down;
    if (index in this.rows) {
      this.store.glide({ selected: this.rows[index].key });
      this.extend(index + 1);
      this.body.rows[index].scrollIntoView({ block: "nearest" });
    }
  }
}
