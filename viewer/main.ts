// Builds the page. Names come from programs, so they only ever go into it as text.
import "./main.css";
import { readProfile } from "./data";
import { colour, Graph } from "./graph";
import { Tree } from "./tree";

function add<Tag extends keyof HTMLElementTagNameMap>(
  parent: HTMLElement,
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
): HTMLElementTagNameMap[Tag] {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const data = readProfile();
const tree = new Tree(data);

const header = add(document.body, "header");
add(header, "h1", { textContent: data.title, title: data.title });
add(header, "span", { id: "headline", textContent: data.headline });
const legend = add(header, "span", { id: "legend" });
for (const kind of data.kinds) {
  add(legend, "i").style.background = colour(kind, 6);
  legend.append(kind.label);
}
const matched = add(header, "span", { id: "matched" });
const search = add(header, "input", { id: "search", type: "search", placeholder: "Search ( / )" });
search.setAttribute("aria-label", "Search by regular expression");
const reset = add(header, "button", { id: "reset", textContent: "Reset zoom", disabled: true });
const scroller = add(document.body, "main");
const space = add(scroller, "div");
const canvas = add(space, "canvas");
const detail = add(document.body, "footer");
const graph = new Graph(tree, scroller, space, canvas);

function describeWeight(weight: number): string {
  const percent = (100 * weight) / Math.max(tree.total(0), 1);
  return `${weight.toLocaleString("en")} ${data.unit} (${percent.toFixed(2)}% of all)`;
}

function describe(node: number | undefined): void {
  canvas.style.cursor = node === undefined ? "" : "pointer";
  detail.replaceChildren();
  if (node === undefined) {
    const hint = "Point at a frame to read it, and click it to zoom. Escape zooms out.";
    detail.append(tree.total(0) > 0 ? hint : "This profile has no samples.");
    return;
  }
  const weights = `${describeWeight(tree.total(node))}, self ${describeWeight(tree.self(node))}`;
  add(detail, "div", { textContent: `${weights}   ${tree.file(node)}` });
  add(detail, "b", { textContent: tree.name(node) });
}

function zoom(node: number): void {
  graph.focus = node;
  reset.disabled = node === 0;
  graph.layOut();
}

function find(text: string): void {
  graph.matches = undefined;
  matched.textContent = "";
  try {
    if (text !== "") {
      const pattern = new RegExp(text);
      graph.matches = data.strings.map((name) => pattern.test(name));
      matched.textContent = `${describeWeight(tree.matchedWeight(graph.matches))} match`;
    }
  } catch {
    matched.textContent = "not a regular expression";
  }
  graph.draw();
}

canvas.onmousemove = (event): void => describe(graph.nodeAt(event.offsetX, event.offsetY));
canvas.onmouseleave = (): void => describe(undefined);
canvas.onclick = (event): void => zoom(graph.nodeAt(event.offsetX, event.offsetY) ?? graph.focus);
scroller.onscroll = (): void => graph.draw();
search.oninput = (): void => find(search.value);
reset.onclick = (): void => zoom(0);
document.onkeydown = (event): void => {
  if (event.key === "Escape") {
    zoom(0);
  } else if (event.key === "/" && document.activeElement !== search) {
    event.preventDefault();
    search.focus();
  }
};
new ResizeObserver(() => graph.layOut()).observe(scroller);
describe(undefined);
graph.layOut();
