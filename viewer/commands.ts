// Everything that a key does. The buttons and the `?` sheet are made from these too.
import type { Stage } from "./canvas/stage";
import type { Timeline } from "./canvas/timeline";
import { isFrame, nameOf } from "./model/names";
import { type Change, INITIAL, type State, type Store, type View } from "./state";

interface Labelled {
  key: string;
  label: string;
  help: string;
}

export const TABS: (Labelled & { view: View })[] = [
  { key: "1", view: "graph", label: "Flame graph", help: "Stacks merged from their roots" },
  { key: "2", view: "bottom-up", label: "Bottom-up", help: "Stacks merged from their ends" },
  { key: "3", view: "chart", label: "Flame chart", help: "Each thread in order of time" },
  { key: "4", view: "functions", label: "Functions", help: "A table of functions" },
];

type Flag = { [Key in keyof State]: State[Key] extends boolean ? Key : never }[keyof State];

export const SWITCHES: (Labelled & { flag: Flag })[] = [
  { key: "v", flag: "inverted", label: "Inverted", help: "Put the graph's root at the top" },
  { key: "t", flag: "threads", label: "Threads", help: "Split the graph by thread name" },
  { key: "i", flag: "inlined", label: "Inlined", help: "Show inlined calls as frames" },
  { key: "r", flag: "folded", label: "Fold recursion", help: "Merge a call into its outer call" },
  { key: "n", flag: "short", label: "Short names", help: "Leave out types and folders" },
  { key: "p", flag: "panel", label: "Details", help: "Show the panel of details" },
];

/** A zoom is a path through one tree, and means nothing in another. */
const UNZOOMED: Change = { zoom: [], window: [] };

export const ACTIONS: (Labelled & { change: (state: State, fn: number) => Change })[] = [
  {
    key: "f",
    label: "Focus",
    help: "Show only its calls, merged into one",
    change: (_, fn) => ({ ...UNZOOMED, focus: fn, selected: fn }),
  },
  {
    key: "h",
    label: "Hide",
    help: "Hide its frames, so that its callers get its time",
    change: ({ hidden, zoom }, fn) => ({
      hidden: [...new Set(hidden).add(fn)],
      zoom: zoom.filter((step) => step !== fn),
      selected: 0,
    }),
  },
  {
    key: "x",
    label: "Drop",
    help: "Leave out every sample that has it",
    change: ({ dropped }, fn) => ({ dropped: [...new Set(dropped).add(fn)], selected: 0 }),
  },
];

export function showView({ view: before }: State, view: View): Change {
  return view === before ? {} : { ...UNZOOMED, view };
}

export function flip(state: State, flag: Flag): Change {
  const reshapes = flag === "threads" || flag === "inlined" || flag === "folded";
  return { ...(reshapes ? UNZOOMED : {}), [flag]: !state[flag] };
}

export function copyName(fn: number): void {
  // Only a secure origin has a clipboard.
  void navigator.clipboard?.writeText(nameOf(fn));
}

/** Undoes one thing: the zoom if there is any, and so on outwards. */
function backOut({ view, zoom, window, range, search }: State): Change {
  if (zoom.length + window.length > 0) {
    return { ...UNZOOMED, selected: 0 };
  }
  if (search !== "" && (view !== "chart" || range.length === 0)) {
    return { search: "" };
  }
  return { range: [], selected: 0 };
}

export interface Command {
  /** Values of KeyboardEvent.key. `run` gets the index of the one that was pressed. */
  keys: string[];
  help: string;
  run: (index: number) => void;
}

export interface Controls {
  store: Store;
  stage: Stage;
  timeline: Timeline;
  step: (right: number, down: number) => void;
  startSearch: () => void;
  switchTheme: () => void;
  showHelp: () => void;
}

function moves({ store, stage, timeline, step, startSearch }: Controls): Command[] {
  return [
    {
      keys: ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"],
      help: "Go from frame to frame, or from row to row",
      run: (index) => step([-1, 1, 0, 0][index], [0, 0, -1, 1][index]),
    },
    { keys: ["Enter"], help: "Zoom to that frame", run: () => stage.enter() },
    { keys: ["w", "s"], help: "Zoom in, out", run: (index) => stage.zoomBy(index ? 1.5 : 1 / 1.5) },
    { keys: ["a", "d"], help: "Pan left, right", run: (index) => stage.panBy(index ? 0.2 : -0.2) },
    { keys: ["[", "]"], help: "Select earlier, later time", run: (i) => timeline.step(i ? 1 : -1) },
    { keys: ["/"], help: "Search by regular expression", run: startSearch },
    {
      keys: ["Escape"],
      help: "Undo the zoom, or else the search or the range",
      run: () => store.set(backOut(store.state)),
    },
    { keys: ["0"], help: "Start afresh", run: () => store.set(INITIAL) },
  ];
}

export function listCommands(controls: Controls): Record<string, Command[]> {
  const { store, stage } = controls;
  const bind = ({ key, help }: Labelled, run: () => void): Command => ({ keys: [key], help, run });
  const onFunction = (act: (fn: number) => void) => (): void => {
    const fn = stage.pointedFunction || store.state.selected;
    if (isFrame(fn)) {
      act(fn);
    }
  };
  return {
    Move: moves(controls),
    "The function that is pointed at or selected": [
      ...ACTIONS.map((action) =>
        bind(
          action,
          onFunction((fn) => store.set(action.change(store.state, fn))),
        ),
      ),
      { keys: ["c"], help: "Copy its whole name", run: onFunction(copyName) },
    ],
    Views: TABS.map((tab) => ({
      ...bind(tab, () => store.set(showView(store.state, tab.view))),
      help: tab.label,
    })),
    Options: [
      ...SWITCHES.map((each) => bind(each, () => store.set(flip(store.state, each.flag)))),
      { keys: ["l"], help: "Light or dark", run: controls.switchTheme },
      { keys: ["?"], help: "This sheet", run: controls.showHelp },
    ],
  };
}

/** Whether the key is meant for the element that has the focus, or for the browser. */
function isTaken({ target, key, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  const owners = `input, select, dialog${key === "Enter" ? ", button, summary, tr" : ""}`;
  // AltGr, which some layouts need for brackets, arrives as Ctrl and Alt together.
  return metaKey || ctrlKey !== altKey || (target as Element).closest(owners) !== null;
}

export function listenToKeys(commands: Command[]): void {
  document.onkeydown = (event): void => {
    const command = commands.find(({ keys }) => keys.includes(event.key));
    if (command !== undefined && !isTaken(event)) {
      event.preventDefault();
      command.run(command.keys.indexOf(event.key));
    }
  };
}
