// The page. One state, which the URL holds, decides all that is shown: a part changes it through
// the store, and then every part is shown what follows from it.
//
//   model/   the profile, and what can be worked out from it
//   canvas/  the graph, the chart and the timeline
//   parts/   all that is made of elements
import "./styles/page.css";
import "./styles/stage.css";
import "./styles/tables.css";
import { Chart } from "./canvas/chart";
import { Graph } from "./canvas/graph";
import { Palette } from "./canvas/palette";
import { Stage } from "./canvas/stage";
import { Timeline } from "./canvas/timeline";
import { listCommands, listenToKeys } from "./commands";
import { make } from "./dom";
import { Later } from "./later";
import { facts } from "./model/data";
import { Selection } from "./model/selection";
import { tracks } from "./model/tracks";
import { Footer } from "./parts/footer";
import { makeHeader } from "./parts/header";
import { makeHelp } from "./parts/help";
import { Panel } from "./parts/panel";
import { Status } from "./parts/status";
import { Table } from "./parts/table";
import { Toolbar } from "./parts/toolbar";
import { Tooltip } from "./parts/tooltip";
import { remember } from "./remember";
import { Store } from "./state";

const NO_TIMES = "This input has only stacks and counts, with no times or threads.";

const store = new Store(show);
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const paletteFor = remember((isDark: boolean) => new Palette(isDark), 1);
/** The lists wait for a pause, so that the picture never waits for them. */
const listing = new Later(100);

const toolbar = new Toolbar(store);
const timeline = new Timeline(store);
const status = new Status(store);
const tooltip = new Tooltip();
const stage = new Stage(store, tooltip);
const table = new Table(store);
const panel = new Panel(store);
const footer = new Footer(store);
const notice = make("p", { id: "notice" });

function isDark(): boolean {
  const { theme } = store.state;
  return theme === "dark" || (theme !== "light" && systemIsDark.matches);
}

/** Why the view has nothing to show, if it has not. */
function excuse({ state, amount }: Selection): string {
  if (tracks.length === 0) {
    return "This profile has no samples, so there is nothing to draw.";
  }
  if (state.view === "chart" && facts.isAggregate && !facts.isChart) {
    return `${NO_TIMES} If its lines are in order of time, wick flame --flamechart charts them.`;
  }
  return state.view !== "chart" && amount.weight === 0 ? "No samples are in this selection." : "";
}

function show(): void {
  document.documentElement.className = isDark() ? "dark" : "light";
  const palette = paletteFor(isDark());
  const selection = new Selection(store.state);
  const { view } = store.state;

  notice.textContent = excuse(selection);
  notice.hidden = notice.textContent === "";
  table.element.hidden = !notice.hidden || view !== "functions";
  panel.element.hidden = !store.state.panel || tracks.length === 0;
  toolbar.show(selection);
  status.show(selection);
  footer.show(selection, palette);
  if (timeline.element.isConnected) {
    timeline.show(selection, palette);
  }
  if (notice.hidden && view !== "functions") {
    const scene = view === "chart" ? new Chart(selection) : new Graph(selection);
    stage.show({ scene, selection, palette });
  } else {
    stage.show(undefined);
  }
  listing.schedule(() => {
    for (const list of [table, panel].filter(({ element }) => !element.hidden)) {
      list.show(selection, palette);
    }
  });
  if (stage.element.hidden) {
    listing.flush();
  }
}

const switchTheme = (): void => store.set({ theme: isDark() ? "light" : "dark" });
const showHelp = (): void => help.showModal();
const commands = listCommands({
  store,
  stage,
  timeline,
  step: (right, down) => (table.element.hidden ? stage.step(right, down) : table.step(down)),
  startSearch: () => toolbar.startSearch(),
  switchTheme,
  showHelp,
});
const help = makeHelp(commands);

const untimed = make(
  "p",
  { id: "untimed" },
  `${NO_TIMES} So it has no timeline and no pickers.`,
  facts.isChart && " The chart has the stacks in the order of the input.",
);
const main = make("main", {}, stage.element, table.element, notice, panel.element);
document.body.append(makeHeader(switchTheme, showHelp), toolbar.element);
if (tracks.length > 0) {
  document.body.append(facts.isAggregate ? untimed : timeline.element, status.element);
}
document.body.append(main, footer.element, tooltip.element, help);

listenToKeys(Object.values(commands).flat());
systemIsDark.onchange = show;
addEventListener("resize", show);
show();
