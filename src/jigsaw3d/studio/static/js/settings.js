// The sliders and fields under "Paint".

import { $, make } from "./dom.js";
import { openAsset } from "./loading.js";
import { changeSettings, onChange, state } from "./state.js";

function slide(id, position, text) {
  const slider = $(id);
  slider.value = position;
  slider.ariaValueText = $(`${id}-value`).textContent = text;
  slider.style.setProperty("--filled", `${(100 * (slider.value - slider.min)) / (slider.max - slider.min)}%`);
}

function draw() {
  const { stroke_size, keep_content, material, size, seed } = state.settings;
  slide("stroke_size", Math.log2(stroke_size), `${stroke_size.toFixed(2)}×`);
  slide("keep_content", keep_content, `${Math.round(100 * keep_content)}%`);
  $("material").checked = $("keep_content").disabled = material;
  if (![...$("size").options].some(({ value }) => Number(value) === size)) $("size").add(make("option", {}, size));
  $("size").value = size;
  $("seed").value = seed;
  $("up").value = state.asset?.up ?? "y";
  $("up").disabled = !state.asset;
}

$("stroke_size").oninput = ({ target }) => changeSettings({ stroke_size: Number((2 ** target.value).toPrecision(3)) });
$("keep_content").oninput = ({ target }) => changeSettings({ keep_content: target.valueAsNumber });
$("material").onchange = ({ target }) => changeSettings({ material: target.checked });
$("size").onchange = ({ target }) => changeSettings({ size: Number(target.value) });
$("seed").onchange = ({ target }) => target.reportValidity() && changeSettings({ seed: target.valueAsNumber });
$("up").onchange = ({ target }) => openAsset({ ...state.asset, up: target.value }, state.opened.choices).then(draw);
onChange(draw);
