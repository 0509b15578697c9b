// The same recipe with other seeds, as pictures to click.

import { job } from "../api.js";
import { $, make } from "../dom.js";
import { isOpen, opened } from "../loading/opened.js";
import { DRAFT_SIZE, limited, recipe } from "../project/recipe.js";
import { changeSettings, onChange, state } from "../project/state.js";
import { showError } from "./notices.js";

const COUNT = 5;
const MAX_KEPT = 40;

const painted = new Map(); // by seed: {key, version, image}, the latest last
let first = 0; // the seed of the leftmost tile
let chosen = null;
let viewSignal = null; // aborted when the result in the view goes out of date
let controller = null;

const tiles = Array.from({ length: COUNT }, (_, k) => {
  const [image, caption] = [make("img", { alt: "" }), make("span")];
  const onclick = () => changeSettings({ seed: first + k });
  return { image, caption, button: make("button", { className: "seed", onclick }, image, caption) };
});

function recipeFor(seed) {
  const full = recipe();
  return limited({ ...full, settings: { ...full.settings, seed } }, DRAFT_SIZE);
}

/** A picture of older settings is shown faded, but never one of another seed or asset. */
function draw() {
  $("variations").hidden = !(opened && state.asset && state.style);
  if ($("variations").hidden) return;
  if (chosen !== state.settings.seed) first = COUNT * Math.floor(state.settings.seed / COUNT);
  chosen = state.settings.seed;
  $("earlier").disabled = first === 0;
  for (const [k, { button, caption, image }] of tiles.entries()) {
    const own = painted.get(first + k);
    caption.textContent = `Seed ${first + k}`;
    button.ariaPressed = String(first + k === chosen);
    button.classList.toggle(
      "stale",
      own?.key !== JSON.stringify(recipeFor(first + k)) || own.version !== opened.version,
    );
    image.hidden = own?.version !== opened.version;
    if (!image.hidden && image.src !== own.image) image.src = own.image;
  }
}

/** Paints those that are out of date, until `stale` is aborted. */
export async function paintVariations(stale) {
  viewSignal = stale;
  controller?.abort();
  const signal = AbortSignal.any([stale, (controller = new AbortController()).signal]);
  try {
    for (const [k, { button }] of tiles.entries()) {
      signal.throwIfAborted();
      if (!isOpen() || !button.classList.contains("stale")) continue;
      const [number, message, { version }] = [first + k, recipeFor(first + k), opened];
      const { image } = await job("paint/variation", message, signal);
      painted.delete(number);
      painted.set(number, { key: JSON.stringify(message), version, image });
      if (painted.size > MAX_KEPT) painted.delete(painted.keys().next().value);
      draw();
    }
  } catch (error) {
    showError("paint", error, { Retry: () => paintVariations(stale) });
  }
}

function turn(pages) {
  first += pages * COUNT;
  draw();
  if (viewSignal) paintVariations(viewSignal);
}

$("seeds").append(...tiles.map(({ button }) => button));
$("earlier").onclick = () => turn(-1);
$("later").onclick = () => turn(1);
onChange(draw);
