// Pictures and looks, as changes to the state.

import { discard, job, start, upload } from "../api.js";
import { fileName } from "../project/recipe.js";
import { change, state } from "../project/state.js";
import { kindOf } from "./files.js";
import { loading } from "./loading.js";

const LOOK_ONLY_SETTINGS = ["uv", "density"];

let lastPart = Promise.resolve();

/** The fields of the state, less what a look fixed: its scale, its colours, and the settings with no control. */
export function withoutLook() {
  if (!state.look) return {};
  const unmapped = (style) => style && { ...style, colours: null };
  const defaults = LOOK_ONLY_SETTINGS.map((name) => [name, start.settings[name]]);
  return {
    look: null,
    style: unmapped(state.style),
    rules: state.rules.map((rule) => ({ ...rule, style: unmapped(rule.style) })),
    settings: { ...state.settings, ...Object.fromEntries(defaults) },
  };
}

/** The fields of the state that this file sets. Apply them at once, as they build on the present state. */
export async function styleFields(source, signal) {
  const { style, look } = await job("style", source, signal);
  if (!look) return { ...withoutLook(), style };
  const { parts, lock, pins, settings, notes, world_size } = look;
  const isColour = (pattern) => /^#[0-9a-f]{6}$/i.test(pattern);
  const rules = new Map(parts.map((part) => [part.pattern, { ...part, mode: "own" }]));
  const colours = { ...pins };
  for (const pattern of lock) {
    if (isColour(pattern)) colours[pattern.toLowerCase()] = "lock";
    else rules.set(pattern, { ...rules.get(pattern), pattern, mode: "lock" });
  }
  return {
    style,
    rules: [...rules.values()],
    colours,
    settings,
    look: { name: fileName(source.name), notes, world_size },
  };
}

export const takeStyle = (source) => loading("style", async (signal) => change(await styleFields(source, signal)));

/** The style that the first picture among these files makes, or undefined if it fails. Calls are answered in order. */
export function loadPartStyle(files) {
  const load = async (signal, report) => {
    const first = files.find(({ name }) => [undefined, "picture"].includes(kindOf(name)));
    if (!first) throw new Error("A part takes a picture; drop assets and looks elsewhere on the page");
    const source = { upload: await upload([first], signal, report), name: first.name };
    return (await job("style", source, signal).finally(() => discard(source.upload))).style;
  };
  return (lastPart = lastPart.then(() => loading("part", load)));
}
