// The controls for the painting's settings. Each has its setting's name as its id.

import { start } from "../api.js";
import { $, make, percent, radio } from "../dom.js";
import { opened } from "../loading/opened.js";
import { gridOf } from "../project/recipe.js";
import { changeSettings, history, onChange, state } from "../project/state.js";

const SLIDERS = {
  stroke_size: {
    text: (value) => `${value.toFixed(2)}×`,
    position: Math.log2,
    value: (position) => Number((2 ** position).toPrecision(3)),
  },
  keep_colour: { text: (value) => (value === null ? "Auto" : percent(value)) },
  strength: { text: percent },
  keep_content: { text: percent },
  outline: { text: (value) => (value ? `${value.toFixed(1)}×` : "Off") },
};
const SWITCHES = ["material", "semantic"];
const MENUS = ["size", "pixels", "voxels"];
const NEED_COLOURS = ["keep_colour", "keep_content"];

/** Why a setting does nothing just now, or "". One that was moved stays enabled, so that it can be moved back. */
function whyIdle(name) {
  if (state.settings.material && !start.material_settings.includes(name)) return "Material mode has no use for this";
  const isMoved = state.settings[name] !== start.settings[name];
  if (opened?.is_bare && NEED_COLOURS.includes(name) && !isMoved) return "This asset has no colours of its own";
  if (name === "size" && gridOf(state.settings) && !isMoved) return "Pixels and voxels set their own texture size";
  return "";
}

function drawSlider(name, { text, position = Number }) {
  const [slider, value] = [$(name), state.settings[name]];
  slider.value = position(value);
  slider.ariaValueText = $(`${name}-value`).textContent = text(value);
  slider.style.setProperty("--filled", `${(100 * (slider.value - slider.min)) / (slider.max - slider.min)}%`);
}

function drawMenu(name) {
  const [menu, value] = [$(name), state.settings[name]];
  if (![...menu.options].some((option) => Number(option.value) === value)) menu.add(make("option", {}, value));
  menu.value = value;
}

function draw() {
  for (const [name, slider] of Object.entries(SLIDERS)) drawSlider(name, slider);
  for (const name of SWITCHES) $(name).checked = state.settings[name];
  for (const name of MENUS) drawMenu(name);
  for (const name of [...Object.keys(SLIDERS), ...SWITCHES, ...MENUS])
    $(name).disabled = Boolean(($(name).title = whyIdle(name)));
  $("seed").value = state.settings.seed;
  radio($("shading"), state.settings.shading).checked = true;
  $("auto-colour").hidden = state.settings.keep_colour === null || $("keep_colour").disabled;
  for (const group of document.querySelectorAll("details.settings")) {
    const names = Object.keys(state.settings).filter((name) => group.contains($(name)));
    group.classList.toggle(
      "changed",
      names.some((name) => state.settings[name] !== start.settings[name]),
    );
  }
}

for (const [name, { value = Number }] of Object.entries(SLIDERS)) {
  $(name).oninput = ({ target }) => changeSettings({ [name]: value(target.valueAsNumber) }, name);
  $(name).onchange = () => history.endGesture();
}
for (const name of SWITCHES) $(name).onchange = ({ target }) => changeSettings({ [name]: target.checked });
for (const name of MENUS) $(name).onchange = ({ target }) => changeSettings({ [name]: Number(target.value) });
$("seed").onchange = ({ target }) => (target.checkValidity() ? changeSettings({ seed: target.valueAsNumber }) : draw());
$("shading").onchange = ({ target }) => changeSettings({ shading: target.value });
$("auto-colour").onclick = () => {
  changeSettings({ keep_colour: null });
  $("keep_colour").focus();
};
onChange(draw);
