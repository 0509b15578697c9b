// The asset's colours, each beside its paint, and the card that pins, keeps or locks the chosen one.

import { job } from "../api.js";
import { $, keyed, make, percent, radio, refill } from "../dom.js";
import { opened } from "../loading/opened.js";
import { change, history, onChange, state } from "../project/state.js";
import { onPickAsset } from "../view/picking.js";
import { showError } from "./notices.js";

const LABELS = { pin: "pinned", keep: "kept", lock: "locked" };

let chosen = null;
let paints = {};
let picks = 0;

function modeOf(old) {
  const to = state.colours[old];
  return !to ? "auto" : to === "lock" ? "lock" : to === old ? "keep" : "pin";
}

/** Material mode has no layout to pin a colour in. */
const isOffered = (mode) => !state.settings.material || mode === "auto" || mode === "lock";

function paintOf(old) {
  const mode = modeOf(old);
  if (mode === "lock") return old;
  return mode === "auto" || !isOffered(mode) ? paints[old] : state.colours[old];
}

function setColour(to, gesture) {
  const { [chosen]: _, ...others } = state.colours;
  change({ colours: to ? { ...others, [chosen]: to } : others }, gesture);
}

export function pinChosenColour(colour) {
  if (chosen && isOffered("pin")) setColour(colour);
}

export function showPaints(latest) {
  paints = latest;
  draw();
}

function choose(colour) {
  picks += 1;
  chosen = colour;
  draw();
}

function swatch(old, share) {
  const halves = [old, paintOf(old)].map((colour) => {
    const half = make("i");
    half.style.backgroundColor = colour ?? "";
    return half;
  });
  const label = LABELS[modeOf(old)];
  const title = [old, share ? `${percent(Math.max(0.01, share))} of the asset` : "set earlier", label]
    .filter(Boolean)
    .join(", ");
  const button = make(
    "button",
    { className: "swatch", title, ariaLabel: title },
    make("span", {}, ...halves),
    make("small", {}, label ?? ""),
  );
  button.dataset.key = old;
  button.ariaPressed = String(old === chosen);
  button.onclick = () => choose(old === chosen ? null : old);
  return button;
}

function draw() {
  const shares = new Map(opened && !opened.is_bare ? opened.colours : []);
  const all = [...new Set([...shares.keys(), ...Object.keys(state.colours)])];
  if (!all.includes(chosen)) chosen = null;
  $("colours").hidden = !all.length;
  refill(
    $("swatches"),
    all.map((old) => swatch(old, shares.get(old))),
  );
  $("colour-card").hidden = !chosen;
  $("colours-hint").hidden = Boolean(chosen);
  document.body.classList.toggle("pinning", Boolean(chosen) && isOffered("pin"));
  if (!chosen) return;
  for (const input of $("colour-mode").querySelectorAll("input")) input.disabled = !isOffered(input.value);
  radio($("colour-mode"), modeOf(chosen)).checked = true;
  $("pin-field").hidden = !isOffered("pin");
  $("pin").value = paintOf(chosen) ?? chosen;
}

function close() {
  const last = chosen;
  choose(null);
  keyed($("swatches"), last)?.focus();
}

$("colour-mode").onchange = ({ target }) => {
  const to = { auto: null, pin: paints[chosen] ?? $("pin").value, keep: chosen, lock: "lock" }[target.value];
  setColour(to);
  if (target.value === "pin" && to === chosen) $("pin").click();
};
$("pin").oninput = ({ target }) => setColour(target.value, "pin");
$("pin").onchange = () => history.endGesture();
$("colour-close").onclick = close;
$("colours").addEventListener("keydown", ({ key }) => key === "Escape" && chosen && close());
onPickAsset(async (hit) => {
  if (!hit?.colour || opened.is_bare) return choose(null);
  const own = ++picks;
  const found = await job("asset/swatch", { asset: opened.asset, colour: hit.colour }).catch((error) =>
    showError("paint", error),
  );
  if (found && own === picks) choose(found.colour);
});
onChange(draw);
