// The title, and how far the profile can be trusted.
import { button, make, span } from "../dom";
import { formatCount } from "../format";
import { facts } from "../model/data";

function makeNotes(notes: string[]): HTMLElement {
  const [first, ...others] = notes;
  if (others.length === 0) {
    return make("p", { id: "notes" }, first);
  }
  const summary = make("summary", {}, first, span("faint", ` and ${others.length} more`));
  return make("details", { id: "notes" }, summary, ...others.map((note) => make("p", {}, note)));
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
      make("span", { id: "headline" }, headline),
      button("◐", "Light or dark (l)", switchTheme),
      button("?", "Keys and gestures (?)", showHelp),
    ),
    facts.subtitle !== "" && make("p", { id: "subtitle" }, facts.subtitle),
    notes.length > 0 && makeNotes(notes),
  );
}
