// The views, the pickers and the search.
import { showView, TABS } from "../commands";
import { button, fill, make } from "../dom";
import { facts } from "../model/data";
import type { Selection } from "../model/selection";
import { type Track, tracks } from "../model/tracks";
import { remember } from "../remember";
import type { Change, Store } from "../state";

type Choices = Map<number, string>;

function choicesOf(one: string, many: string, choices: [number, string][]): Choices {
  const distinct = new Map(choices);
  return new Map(
    distinct.size === 1 ? [[-1, `1 ${one}`]] : [[-1, `All ${distinct.size} ${many}`], ...distinct],
  );
}

const events: Choices = new Map(tracks.map(({ event }) => [event, facts.events[event].name]));

const tracksIn = (event: number): Track[] => tracks.filter((track) => track.event === event);

const processesIn = remember((event: number) =>
  choicesOf(
    "process",
    "processes",
    tracksIn(event).map(({ pid, processName }) => [pid, `${processName} ${pid}`]),
  ),
);

const threadsIn = remember((event: number, process: number) =>
  choicesOf(
    "thread",
    "threads",
    tracksIn(event)
      .filter(({ pid }) => process < 0 || pid === process)
      .map(({ tid, name }) => [tid, `${name} ${tid}`]),
  ),
);

class Picker {
  readonly element: HTMLSelectElement;
  private choices: Choices | undefined;

  constructor(id: string, store: Store, change: (value: number) => Change) {
    const label = `Pick the ${id}`;
    this.element = make("select", { id, title: label, ariaLabel: label });
    this.element.onchange = (): void =>
      store.set({ ...change(Number(this.element.value)), window: [] });
  }

  show(choices: Choices, chosen: number): void {
    const { element } = this;
    if (choices !== this.choices) {
      this.choices = choices;
      fill(element, ...[...choices].map(([value, label]) => new Option(label, String(value))));
      element.disabled = choices.size === 1;
      element.hidden = facts.isAggregate || tracks.length === 0;
    }
    element.selectedIndex = Math.max([...choices.keys()].indexOf(chosen), 0);
  }
}

export class Toolbar {
  readonly element: HTMLElement;
  private readonly tabs: HTMLButtonElement[];
  private readonly event: Picker;
  private readonly process: Picker;
  private readonly thread: Picker;
  private readonly search = make("input", {
    id: "search",
    type: "search",
    placeholder: "Search by regex (/)",
    ariaLabel: "Search by regular expression",
    spellcheck: false,
  });

  constructor(store: Store) {
    this.tabs = TABS.map(({ view, label, help, key }) =>
      button(label, `${help} (${key})`, () => store.set(showView(store.state, view))),
    );
    this.event = new Picker("event", store, (event) => ({ event, process: -1, thread: -1 }));
    this.process = new Picker("process", store, (process) => ({ process, thread: -1 }));
    this.thread = new Picker("thread", store, (thread) => ({ thread }));
    this.search.oninput = (): void => store.glide({ search: this.search.value });
    this.search.onkeydown = ({ key }): void => {
      if (key === "Escape") {
        store.set({ search: "" });
      }
      if (key === "Escape" || key === "Enter") {
        this.search.blur();
      }
    };
    const pickers = [this.event, this.process, this.thread].map(({ element }) => element);
    const nav = make("nav", {}, ...this.tabs);
    this.element = make("div", { id: "toolbar" }, nav, ...pickers, this.search);
  }

  show({ state }: Selection): void {
    this.tabs.forEach((tab, i) => (tab.ariaPressed = String(TABS[i].view === state.view)));
    this.event.show(events, state.event);
    this.process.show(processesIn(state.event), state.process);
    this.thread.show(threadsIn(state.event, state.process), state.thread);
    if (this.search.value !== state.search) {
      this.search.value = state.search;
    }
  }

  startSearch(): void {
    this.search.focus();
    this.search.select();
  }
}
