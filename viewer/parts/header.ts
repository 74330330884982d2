// The title, and how far the profile can be trusted.
import { button, make } from "../dom";
import { formatCount } from "../format";
import { facts } from "../model/data";

/** A headline that has notes stands out, and opens to show them. */
function makeHeadline(headline: string, notes: string[]): HTMLElement {
  if (notes.length === 0) {
    // Bare counts cannot tell of losses, and the status line has their sum.
    return make("span", { id: "headline", hidden: facts.isAggregate }, headline);
  }
  const count = `${notes.length} ${notes.length === 1 ? "note" : "notes"}`;
  const summary = make("summary", { id: "headline" }, `${headline} · ${count}`);
  const list = make("div", { id: "notes" }, ...notes.map((note) => make("p", {}, note)));
  return make("details", {}, summary, list);
}

export function makeHeader(switchTheme: () => void, showHelp: () => void): HTMLElement {
  const [headline, ...notes] = facts.summary;
  if (facts.damagedBytes > 0) {
    notes.unshift(`${formatCount(facts.damagedBytes)} damaged bytes of the recording were skipped`);
  }
  return make(
    "header",
    {},
    make(
      "div",
      { className: "line" },
      make("h1", { title: facts.title }, facts.title),
      makeHeadline(headline, notes),
      button("◐", "Light or dark (l)", switchTheme),
      button("?", "Keys and gestures (?)", showHelp),
    ),
    facts.subtitle !== "" && make("p", { id: "subtitle" }, facts.subtitle),
  );
}
