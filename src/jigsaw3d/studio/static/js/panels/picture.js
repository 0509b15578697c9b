// The picture's card, and what a loaded look still decides.

import { $ } from "../dom.js";
import { loadFiles } from "../loading/drops.js";
import { onDrop, onPick } from "../loading/files.js";
import { opened } from "../loading/opened.js";
import { withoutLook } from "../loading/styles.js";
import { change, onChange, state } from "../project/state.js";
import { pinChosenColour } from "./colours.js";
import { Cropper } from "./crop.js";

const FAR_OFF = 10; // usually a sign of other units

const cropper = new Cropper($("main-crop"), (style) => change({ style }), pinChosenColour);

function whatFollows(hasScale, hasColours) {
  if (hasScale) return hasColours ? "Scale and colours follow" : "Scale follows";
  return hasColours ? "Colours follow" : "From";
}

function aboutLook({ name, notes, world_size }) {
  const hasColours = [state, ...state.rules].some(({ style }) => style?.colours);
  const lines = [`${whatFollows(world_size, hasColours)} ${name}.`, ...notes];
  const ratio = opened && world_size ? opened.world_size / world_size : 1;
  if (ratio > FAR_OFF) lines.push(`This asset is ${Math.round(ratio)} times the look's size, so painting is slow.`);
  if (ratio < 1 / FAR_OFF)
    lines.push(`This asset is 1/${Math.round(1 / ratio)} of the look's size, so strokes are huge.`);
  return lines.join(" ");
}

onChange(() => {
  cropper.show(state.style);
  $("pick-style").hidden = Boolean(state.style);
  $("replace-style").hidden = !state.style;
  $("look").hidden = !state.look;
  if (state.look) $("look-text").textContent = aboutLook(state.look);
});
onPick($("style-files"), [$("pick-style"), $("replace-style")], (files) => loadFiles(files, "style"));
onDrop($("style-card"), (files) => loadFiles(files, "style"));
$("forget-look").onclick = () => change(withoutLook());
