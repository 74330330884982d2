// The legend and the switches.
import type { Palette } from "../canvas/palette";
import { flip, SWITCHES } from "../commands";
import { button, fill, make, span } from "../dom";
import { facts, Kind, sites } from "../model/data";
import { kindOf } from "../model/names";
import type { Selection } from "../model/selection";
import { remember } from "../remember";
import type { Store } from "../state";
import { swatch } from "./pieces";

const kinds = new Set(sites.fn.map((_, site) => kindOf(site)));

export class Footer {
  readonly element: HTMLElement;
  private readonly legend = make("div", { id: "legend" });
  private readonly switches: HTMLButtonElement[];

  private readonly showLegend = remember((palette: Palette) => {
    const entries = facts.kinds.map(
      ({ label }, kind) =>
        kind !== Kind.Thread &&
        kinds.has(kind) &&
        span(kind === Kind.Inlined ? "inlined" : "", swatch(kind, palette), label),
    );
    fill(this.legend, ...entries);
  }, 1);

  constructor(store: Store) {
    this.switches = SWITCHES.map(({ flag, label, help, key }) =>
      button(label, `${help} (${key})`, () => store.set(flip(store.state, flag))),
    );
    this.element = make("footer", {}, this.legend, ...this.switches);
  }

  show({ state, isGraph }: Selection, palette: Palette): void {
    this.showLegend(palette);
    const isMoot: Partial<Record<string, boolean>> = {
      inverted: !isGraph,
      threads: !isGraph || facts.isAggregate,
      inlined: !kinds.has(Kind.Inlined),
      folded: state.view === "functions",
    };
    SWITCHES.forEach(({ flag }, i) => {
      this.switches[i].disabled = isMoot[flag] ?? false;
      this.switches[i].ariaPressed = String(state[flag] && !isMoot[flag]);
    });
  }
}
