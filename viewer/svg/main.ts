// What makes the SVG zoom and search. src/views/svg/write.c writes the markup that it reads.

import { shorten } from "../shorten";

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 10;
const PADDING = 3;
const BAR = 30;
const MATCH_FILL = "#e64de6";

interface Box {
  group: SVGGElement;
  rect: SVGRectElement;
  tooltip: string;
  name: string;
  start: number;
  end: number;
  fill: string;
  label: SVGTextElement | null;
  /** As it was written, which a zoom out brings back. */
  firstLabel: string;
}

function find<T extends Element>(parent: ParentNode, selector: string): T {
  return parent.querySelector(selector) as T;
}

function add(parent: Element, tag: string, attributes: Record<string, unknown>): SVGElement {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return parent.appendChild(element);
}

function readBox(group: SVGGElement): Box {
  const [start, length] = (group.dataset.x ?? "").split(" ").map(Number);
  const tooltip = find(group, "title").textContent ?? "";
  const rect = find<SVGRectElement>(group, "rect");
  const label = group.querySelector("text");
  const name = tooltip.slice(0, tooltip.lastIndexOf(" ("));
  const fill = rect.getAttribute("fill") ?? "";
  const firstLabel = label?.textContent ?? "";
  return { group, rect, tooltip, name, start, end: start + length, fill, label, firstLabel };
}

const image = find<SVGSVGElement>(document, "svg");
const frames = find<SVGGElement>(image, "#frames");
const { width, height } = image.viewBox.baseVal;
const fontSize = Number(frames.getAttribute("font-size"));
const axisLength = Number(frames.dataset.length);
const tracks = Array.from(frames.children, (track) =>
  Array.from(track.children, (group) => readBox(group as SVGGElement)),
);
const boxes = new Map(tracks.flat().map((box) => [box.group, box]));

// These stay in view, however far a deep graph is scrolled.
const bar = add(image, "g", { id: "bar" });
add(bar, "path", { d: `M0 0H${width}V${BAR}H0z`, fill: "#fff" });
const right = { y: 19, "text-anchor": "end" };
const details = add(bar, "text", { id: "details", x: MARGIN, y: 19 });
const reset = add(bar, "text", { id: "reset", ...right, x: width - 180, fill: "#05a" });
let verdict = "";
const field = document.createElementNS("http://www.w3.org/1999/xhtml", "input") as HTMLInputElement;

function clip(text: string, pixels: number, size: number): string {
  const room = Math.floor(pixels / (size * 0.602));
  if (room < 3) return "";
  return text.length <= room ? text : `${text.slice(0, room - 2)}..`;
}

function labelFor(name: string, pixels: number): string {
  const whole = clip(name, pixels, fontSize);
  return whole === name || !whole ? whole : clip(shorten(name) || name, pixels, fontSize);
}

function place(box: Box, start: number, end: number): void {
  const scale = (width - 2 * MARGIN) / (end - start);
  const x = MARGIN + (Math.max(box.start, start) - start) * scale;
  const pixels = MARGIN + (Math.min(box.end, end) - start) * scale - x;
  box.group.setAttribute("display", pixels > 0 ? "inline" : "none");
  if (pixels <= 0) return;
  box.rect.setAttribute("x", x.toFixed(2));
  box.rect.setAttribute("width", (pixels > 2 ? pixels - 0.5 : pixels).toFixed(2));
  const isWhole = end - start === axisLength;
  const text = isWhole ? box.firstLabel : labelFor(box.name, pixels - 2 * PADDING);
  if (text && !box.label) {
    const y = box.rect.y.baseVal.value + (box.rect.height.baseVal.value + fontSize * 0.7) / 2;
    box.label = add(box.group, "text", { y }) as SVGTextElement;
  }
  box.label?.setAttribute("x", (x + PADDING).toFixed(2));
  box.label?.replaceChildren(text);
}

function zoom(start: number, end: number): void {
  const isWhole = end - start === axisLength;
  for (const box of boxes.values()) place(box, start, end);
  reset.textContent = isWhole ? "" : "Reset zoom";
  image.querySelector("#axis")?.setAttribute("display", isWhole ? "inline" : "none");
}

/** How much of the axis the boxes cover. Those of one sample lie above each other. */
function coverage(found: Box[]): number {
  let covered = 0;
  let reached = 0;
  for (const box of found.sort((a, b) => a.start - b.start)) {
    covered += Math.max(0, box.end - Math.max(box.start, reached));
    reached = Math.max(reached, box.end);
  }
  return covered;
}

/** While it is being typed, a pattern may be no regular expression. It is then plain text. */
function matcherFor(pattern: string): (name: string) => boolean {
  try {
    const expression = new RegExp(pattern, pattern === pattern.toLowerCase() ? "i" : "");
    return (name) => pattern !== "" && (expression.test(name) || name.includes(pattern));
  } catch {
    return (name) => name.includes(pattern);
  }
}

function search(pattern: string): void {
  const matches = matcherFor(pattern);
  const found = tracks.map((track) => track.filter((box) => matches(box.name)));
  for (const box of boxes.values()) box.rect.setAttribute("fill", box.fill);
  for (const box of found.flat()) box.rect.setAttribute("fill", MATCH_FILL);
  const covered = found.reduce((sum, track) => sum + coverage(track), 0);
  const share = ((100 * covered) / Number(frames.dataset.total)).toFixed(2);
  const whole = frames.dataset.whole;
  const result = whole ? `${share}% of ${whole}` : `${found.flat().length} frames`;
  verdict = pattern ? `Matched: ${result}` : "";
  details.textContent = verdict;
}

function placeBar(): void {
  const { top, height: shown } = image.getBoundingClientRect();
  const bottom = Math.min(((innerHeight - top) * height) / shown, height);
  bar.setAttribute("transform", `translate(0 ${bottom - BAR})`);
}

function boxAt(event: Event): Box | undefined {
  return boxes.get((event.target as Element).closest("g") as SVGGElement);
}

function onKey(event: KeyboardEvent): void {
  if (event.key === "Escape") {
    search((field.value = ""));
    zoom(0, axisLength);
    field.blur();
  } else if (event.ctrlKey ? event.key === "f" : event.key === "/" && event.target !== field) {
    event.preventDefault();
    field.focus();
  }
}

field.id = "search";
field.placeholder = "Search (/)";
field.style.cssText = "width:100%;box-sizing:border-box;font:inherit";
field.addEventListener("input", () => search(field.value));
add(bar, "foreignObject", { x: width - 170, y: 4, width: 160, height: 22 }).append(field);
frames.style.cursor = reset.style.cursor = "pointer";
reset.addEventListener("click", () => zoom(0, axisLength));
frames.addEventListener("click", (event) => {
  const box = boxAt(event);
  if (box) zoom(box.start, box.end);
});
frames.addEventListener("mouseover", (event) => {
  details.textContent = clip(boxAt(event)?.tooltip ?? "", width - 270, 11.5);
});
frames.addEventListener("mouseleave", () => (details.textContent = verdict));
addEventListener("scroll", placeBar);
addEventListener("resize", placeBar);
placeBar();
// The roots of a graph that grows upwards are at its foot.
if (tracks.length === 1 && tracks[0][0].rect.y.baseVal.value > innerHeight) scrollTo(0, 1e9);
addEventListener("keydown", onKey);
