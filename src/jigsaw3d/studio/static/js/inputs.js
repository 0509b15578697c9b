// The cards for the asset and the picture.

import { Cropper } from "./crop.js";
import { $, counted, make } from "./dom.js";
import { onDrop, onPick } from "./files.js";
import { loadFiles, openAsset } from "./loading.js";
import { change, onChange, state } from "./state.js";
import { showError, showReport } from "./status.js";
import * as viewer from "./viewer.js";

const FAR_OFF = 10; // usually a sign of other units

const cropper = new Cropper($("main-crop"), (style) => change({ style }));
let drawn = null;

function drawAsset({ source }, opened) {
  $("welcome").hidden = true;
  $("pick-asset").classList.add("filled");
  $("asset-name").textContent = source.name.split("/").at(-1);
  $("asset-facts").textContent = `${counted(opened.triangles, "triangle")} · ${counted(opened.parts.length, "part")}`;
  $("asset-choice").hidden = opened.choices.length < 2;
  $("asset-choice").replaceChildren(...opened.choices.map((value) => make("option", { value }, value)));
  showReport(opened);
  viewer.showAsset(opened.view).catch((error) => showError("paint", error));
}

function aboutLook({ name, notes, world_size }) {
  const ratio = state.opened && world_size ? state.opened.world_size / world_size : 1;
  const lines = [`Scale and colours follow ${name}.`, ...notes];
  if (ratio > FAR_OFF) lines.push(`This asset is ${Math.round(ratio)} times the look's size, so painting is slow.`);
  if (ratio < 1 / FAR_OFF) lines.push(`This asset is 1/${Math.round(1 / ratio)} of the look's size, so strokes are huge.`);
  return lines.join(" ");
}

onChange(() => {
  if (state.opened !== drawn) drawAsset(state.asset, (drawn = state.opened));
  $("asset-choice").value = state.asset?.source.name;
  cropper.show(state.style);
  $("pick-style").hidden = Boolean(state.style);
  $("replace-style").hidden = !state.style;
  $("look").hidden = !state.look;
  if (state.look) $("look-text").textContent = aboutLook(state.look);
});

onPick($("asset-files"), [$("pick-asset")], (files) => loadFiles(files, "asset"));
onPick($("folder-files"), [$("pick-folder")], (files) => loadFiles(files, "asset"));
onPick($("style-files"), [$("pick-style"), $("replace-style")], (files) => loadFiles(files, "style"));
onDrop(document.body, loadFiles, (error) => showError("asset", error));
$("forget-look").onclick = () => change({ look: null });
$("asset-choice").onchange = ({ target }) =>
  openAsset({ source: { ...state.asset.source, name: target.value }, up: "y" }, state.opened.choices).then(() => change());
