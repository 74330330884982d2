// The `?` sheet.
import type { Command } from "../commands";
import { button, type Child, make } from "../dom";

const GESTURES = [
  ["Click", "Zoom to a frame, and select its function"],
  ["Drag", "Pan; on the timeline, select a range"],
  ["Ctrl + wheel", "Zoom about the pointer, as a pinch does"],
  ["Shift + wheel", "Pan left and right"],
];

const KEY_CAPS: Partial<Record<string, string>> = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
};

function section(title: string, entries: [Child[], string][]): HTMLElement {
  const rows = entries.flatMap(([term, help]) => [make("dt", {}, ...term), make("dd", {}, help)]);
  return make("section", {}, make("h2", {}, title), make("dl", {}, ...rows));
}

function caps({ keys }: Command): Child[] {
  return keys.map((key) => make("kbd", {}, KEY_CAPS[key] ?? key));
}

export function makeHelp(groups: Record<string, Command[]>): HTMLDialogElement {
  const sheet = make(
    "div",
    {},
    section(
      "Pointer",
      GESTURES.map(([gesture, help]) => [[gesture], help]),
    ),
    ...Object.entries(groups).map(([title, commands]) =>
      section(
        title,
        commands.map((command) => [caps(command), command.help]),
      ),
    ),
  );
  const close = button("×", "Close", () => dialog.close());
  const dialog = make("dialog", { id: "help", ariaLabel: "Keys and gestures" }, close, sheet);
  dialog.onclick = ({ target }): void => (target === dialog ? dialog.close() : undefined);
  // Until the next frame, a closed dialog would keep the focus, and with it the keys.
  dialog.onkeydown = ({ key }): void => (key === "Escape" ? close.blur() : undefined);
  return dialog;
}
