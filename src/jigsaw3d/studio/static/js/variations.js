// The same recipe with other seeds, as pictures to click.

import { job } from "./api.js";
import { $, make } from "./dom.js";
import { changeSettings, onChange, recipe, state } from "./state.js";
import { showError } from "./status.js";

const COUNT = 5;

let first = 0;
let last = null; // the arguments of the latest paintVariations
let controller = null;

const tiles = Array.from({ length: COUNT }, (_, k) => {
  const [image, caption] = [make("img", { alt: "", hidden: true }), make("span")];
  const onclick = () => changeSettings({ seed: first + k });
  return { image, caption, button: make("button", { className: "seed", onclick }, image, caption), key: null };
});

const keyOf = (k) => JSON.stringify(recipe({ seed: first + k, size: 0 }));

function draw() {
  $("variations").hidden = !(state.asset && state.style);
  if ($("variations").hidden) return;
  for (const [k, { button, caption, key }] of tiles.entries()) {
    caption.textContent = `Seed ${first + k}`;
    button.ariaPressed = String(first + k === state.settings.seed);
    button.classList.toggle("stale", key !== keyOf(k));
  }
}

/** Paints those that are out of date. */
export async function paintVariations(size, stale) {
  last = [size, stale];
  controller?.abort();
  const own = (controller = new AbortController());
  try {
    for (const [k, tile] of tiles.entries()) {
      const key = keyOf(k);
      if (key === tile.key) continue;
      const signal = AbortSignal.any([stale, own.signal]);
      const { url } = await job("paint/variation", recipe({ seed: first + k, size }), signal);
      tile.key = key;
      Object.assign(tile.image, { src: url, hidden: false });
      draw();
    }
  } catch (error) {
    showError("paint", error);
  }
  stale.throwIfAborted();
}

$("seeds").append(...tiles.map(({ button }) => button));
$("more").onclick = () => {
  first += COUNT;
  draw();
  if (last) paintVariations(...last).catch(() => {}); // if they are stale, the next draft paints them
};
onChange(draw);
