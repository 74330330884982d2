// Names come from programs, so they only ever enter the page as text, through these.

export type Child = Node | string | false;

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

/** Replaces the element's children. A `false` stands for none. */
export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => child !== false));
}

export function span(className: string, ...children: Child[]): HTMLElement {
  return make("span", { className }, ...children);
}

export function button(label: Child, title: string, onclick: () => void): HTMLButtonElement {
  return make("button", { title, onclick }, label);
}

/** Gives the element a bar that fills this share of it. */
export function withBar<Bar extends HTMLElement>(element: Bar, share: number): Bar {
  element.classList.add("bar");
  element.style.setProperty("--share", `${100 * share || 0}%`);
  return element;
}

const LEAST_DRAG = 4;

/** Tells drags from clicks. `start` gives what to call with the distance that a drag has gone. */
export function onDrag(
  element: HTMLElement,
  start: (press: PointerEvent) => (right: number, down: number) => void,
  click: (event: MouseEvent) => void,
): void {
  let isDrag = false;
  element.onpointerdown = (press): void => {
    if (press.button !== 0) {
      return;
    }
    const move = start(press);
    isDrag = false;
    element.setPointerCapture(press.pointerId);
    element.onpointermove = ({ clientX, clientY }): void => {
      const [right, down] = [clientX - press.clientX, clientY - press.clientY];
      isDrag ||= Math.hypot(right, down) >= LEAST_DRAG;
      if (isDrag) {
        move(right, down);
      }
    };
  };
  element.onpointerup = element.onpointercancel = (): void => {
    element.onpointermove = null;
  };
  element.onclick = (event): void => {
    if (!isDrag) {
      click(event);
    }
  };
}
