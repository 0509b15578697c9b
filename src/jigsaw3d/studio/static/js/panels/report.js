// What the painting changed and kept, and the command that repeats it.

import { $, counted, make } from "../dom.js";
import { onChange, state } from "../project/state.js";

let [result, fullSize] = [{}, null];

/** `size` is the side of the download's textures, if the result in the view is smaller. */
export function showReport(latest, size) {
  [result, fullSize] = [latest, size];
  draw();
}

function draw() {
  const { changed = [], kept = [], command } = result;
  const notes = [...(state.look?.notes ?? []), ...(result.notes ?? [])];
  const target = state.target ? ` --target=${state.target}` : "";
  const resized = (line) =>
    fullSize ? line.replace(/ of \d+(²| x \d+)( and \d+(²| x \d+))*$/, ` of up to ${fullSize}²`) : line;
  const lines = [
    ...notes.map((note) => ["Note", note]),
    ["Changed", changed.map(resized).join("; ")],
    ["Kept", kept.join(", ")],
    ["With the saved look, this makes the same file", command && make("code", {}, command + target)],
  ].filter(([, text]) => text);
  $("report").hidden = !lines.length;
  $("report-title").replaceChildren("Report", notes.length ? make("b", {}, counted(notes.length, "note")) : "");
  $("report-lines").replaceChildren(...lines.flatMap(([term, text]) => [make("dt", {}, term), make("dd", {}, text)]));
}

onChange(draw);
