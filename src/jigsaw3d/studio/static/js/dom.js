// Making elements. Strings always become text, never markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const link = (label, onclick) => make("button", { className: "link", onclick }, label);
export const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
export const hexOf = (bytes) => `#${[0, 1, 2].map((k) => bytes[k].toString(16).padStart(2, "0")).join("")}`;

export const radio = (group, value) => group.querySelector(`[value=${value}]`);

const postponed = new WeakMap();

/** Replaces the children, and keeps the focus on the one with the same `data-key`. It waits while one is pressed. */
export function refill(parent, children) {
  cancelAnimationFrame(postponed.get(parent));
  if (parent.querySelector("button:active")) {
    // A button that is replaced before it is released gets no click.
    return postponed.set(
      parent,
      requestAnimationFrame(() => refill(parent, children)),
    );
  }
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (key) keyed(parent, key)?.focus({ preventScroll: true });
}

export const keyed = (parent, key) => parent.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Calls `move` with the pointer's place, as shares of `area`, while it is held down on `handle`. */
export function onDrag(handle, area, move) {
  handle.onpointermove = ({ pointerId, clientX, clientY }) => {
    if (!handle.hasPointerCapture(pointerId)) return;
    const { left, top, width, height } = area.getBoundingClientRect();
    move(clamp((clientX - left) / width, 0, 1), clamp((clientY - top) / height, 0, 1));
  };
  handle.onpointerdown = (event) => {
    handle.setPointerCapture(event.pointerId);
    handle.onpointermove(event);
  };
}

/** Calls `move` with a step right and a step up, each -1, 0 or 1. */
export function onArrows(element, move) {
  const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  element.addEventListener("keydown", (event) => {
    if (!(event.key in steps) || event.altKey || event.metaKey) return;
    event.preventDefault();
    move(...steps[event.key]);
  });
}
