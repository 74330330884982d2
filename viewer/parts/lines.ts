// A function's lines with their weights, in their source text if the page has that.
import { type Child, make, span } from "../dom";
import { formatAmount } from "../format";
import { facts, sites } from "../model/data";
import { baseName } from "../model/names";
import type { Selection } from "../model/selection";
import { byTotal, type Tally, tally } from "../model/weights";
import { shareCell } from "./pieces";

/** The lines on either side that excerpts.c keeps. */
const CONTEXT = 3;
/** How many of the hottest lines are listed where there is no text. */
const BARE_LINES = 5;

type Lines = Map<number, Tally>;

function textOf(file: number, line: number): string | undefined {
  return facts.excerpts?.[`${file}:${line}`];
}

/** The file of the hottest line comes first. */
function linesByFile(fn: number, { details }: Selection): Map<number, Lines> {
  const { calls } = details;
  // A line has two sites if the function is inlined in some calls and not in others.
  const firstSites = new Map<string, number>();
  const keyOf = (call: number): number => {
    const site = calls.site[call];
    if (calls.fn[call] !== fn || sites.line[site] === 0) {
      return 0;
    }
    const place = `${sites.file[site]}:${sites.line[site]}`;
    firstSites.set(place, firstSites.get(place) ?? site);
    return firstSites.get(place) ?? 0;
  };
  const files = new Map<number, Lines>();
  const lines = tally(details, sites.fn.length, keyOf);
  for (const line of lines.sort(byTotal)) {
    const file = sites.file[line.key];
    files.set(file, (files.get(file) ?? new Map()).set(sites.line[line.key], line));
  }
  return files;
}

function linesToShow(file: number, lines: Lines): number[] {
  const sampled = [...lines.keys()];
  const around = sampled
    .flatMap((line) => Array.from({ length: 2 * CONTEXT + 1 }, (_, i) => line - CONTEXT + i))
    .filter((line) => textOf(file, line) !== undefined);
  return around.length === 0
    ? sampled.slice(0, BARE_LINES)
    : [...new Set([...sampled, ...around])].sort((a, b) => a - b);
}

function listFile(file: number, lines: Lines, whole: number, event: number): HTMLElement {
  const path = facts.strings[file];
  const shown = linesToShow(file, lines);
  const hasText = shown.some((line) => textOf(file, line) !== undefined);
  const [hottest] = lines.keys();
  const rows = shown.map((line, i) => {
    const weights = lines.get(line);
    const row = make(
      "tr",
      { title: weights ? formatAmount(weights.total, event).join(", ") : "" },
      ...[weights?.total, weights?.self].map((amount) =>
        amount?.weight ? shareCell(amount.weight, whole) : make("td"),
      ),
      make("td", { className: "faint line" }, hasText ? String(line) : `${baseName(path)}:${line}`),
      make("td", { className: "code" }, textOf(file, line) ?? ""),
    );
    row.classList.toggle("apart", hasText && i > 0 && shown[i - 1] !== line - 1);
    row.classList.toggle("hottest", line === hottest);
    row.style.setProperty("--heat", String(Math.sqrt((weights?.total.weight ?? 0) / whole)));
    return row;
  });
  const head = make(
    "tr",
    {},
    make("th", {}, "total"),
    make("th", {}, "self"),
    make("th", { colSpan: 2, title: path }, hasText ? baseName(path) : "line"),
  );
  return make("div", { className: "source" }, make("table", {}, head, ...rows));
}

/** Scrolls each listing in the element to its hottest line. */
export function revealHotLines(element: HTMLElement): void {
  for (const listing of element.querySelectorAll(".source")) {
    const top = listing.querySelector<HTMLElement>(".hottest")?.offsetTop ?? 0;
    listing.scrollTop = top - listing.clientHeight / 2;
  }
}

export function listLines({ key, total }: Tally, selection: Selection): Child {
  const files = [...linesByFile(key, selection)].map(([file, lines]) =>
    listFile(file, lines, total.weight, selection.state.event),
  );
  const heading = make("h2", {}, "Hot lines", span("faint", "as shares of its total"));
  const hint = make("p", { className: "faint" }, "wick flame --with-source adds their text.");
  return (
    files.length > 0 && make("section", { id: "lines" }, heading, ...files, !facts.excerpts && hint)
  );
}
