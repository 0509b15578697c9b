// Bringing assets, pictures and looks into the state. What fails to load leaves the state as it was.

import { copyOf, discard, isCancelled, job, start, upload } from "./api.js";
import { kindOf, suffixOf } from "./files.js";
import { change, state } from "./state.js";
import { clearError, showError, withProgress } from "./status.js";

const pending = {};

/** Runs `work` in place of whatever was being loaded there, and shows its error there. */
async function loading(place, work, remedy = () => undefined) {
  pending[place]?.abort();
  const { signal } = (pending[place] = new AbortController());
  clearError(place);
  try {
    return await withProgress("Loading", (report) => work(signal, report));
  } catch (error) {
    if (!isCancelled(error)) showError(place, error, remedy(error));
  }
}

function send(place, files) {
  return loading(place, (signal, report) => {
    if (!files.length) throw new Error("There is no asset, picture or look in this folder.");
    if (files.reduce((sum, { file }) => sum + file.size, 0) > start.most_bytes) {
      const limit = (start.most_bytes / 1e6).toLocaleString("en");
      throw new Error(`The studio takes up to ${limit} MB at a time. For more, run: jigsaw3d studio FILE`);
    }
    return upload(files, signal, report);
  });
}

/** `choices` names the assets that came with it. */
export function openAsset(asset, choices = [asset.source.name]) {
  const { upload, name } = asset.source;
  const work = async (signal, report) => {
    const opened = { ...(await job("asset", asset, signal, report)), choices };
    opened.view = await copyOf(opened.view, signal);
    const old = state.asset?.source;
    if (old && old.upload !== upload) discard(old.upload);
    change({ asset, opened, rules: old === asset.source || state.look ? state.rules : new Map() });
    return opened;
  };
  const remedy = ({ message }) => {
    const next = choices[choices.indexOf(name) + 1];
    if (message.includes("--static")) return ["Paint it at rest", () => openAsset({ ...asset, static: true }, choices)];
    if (next) return [`Open ${next}`, () => openAsset({ source: { upload, name: next }, up: "y" }, choices)];
    if (upload !== state.asset?.source.upload) discard(upload);
  };
  return loading("asset", work, remedy);
}

/** A picture or a look. */
export function openStyle(source) {
  return loading("style", async (signal) => {
    if (kindOf(source.name) !== "look") return change({ style: { picture: await job("picture", source, signal) } });
    const { id, style, parts, lock, settings, notes, world_size } = await job("look", source, signal);
    const rules = new Map(parts.map(([pattern, style]) => [pattern, { style }]));
    for (const pattern of lock) rules.set(pattern, { ...rules.get(pattern), locked: true });
    change({ look: { id, name: source.name, notes, world_size }, style, rules, settings });
  });
}

export async function loadPartPicture(files) {
  const upload = await send("part", files.slice(0, 1));
  if (!upload) return;
  const picture = await loading("part", (signal) => job("picture", { upload, name: files[0].name }, signal));
  discard(upload);
  return picture;
}

/** Files of any kinds. `place` is where they were meant for, if the user said. */
export async function loadFiles(files, place) {
  const names = files.map(({ name }) => name);
  const ofKind = (kind) => names.filter((name) => kindOf(name) === kind).sort(likeliestFirst);
  const [assets, looks, pictures] = ["asset", "look", "picture"].map(ofKind);
  place = assets.length ? "asset" : (place ?? (looks.length || pictures.length ? "style" : "asset"));
  const upload = await send(place, files);
  if (!upload) return;
  if (place === "style") {
    await openStyle({ upload, name: looks[0] ?? pictures[0] ?? names[0] });
    return discard(upload);
  }
  const opened = await openAsset({ source: { upload, name: assets[0] ?? names[0] }, up: "y" }, assets);
  if (!opened) return;
  // One loose picture that the asset does not use as a texture must be the style.
  const spare = pictures.filter((name) => !name.includes("/") && !opened.used.includes(name));
  const name = looks[0] ?? (spare.length === 1 && spare[0]);
  if (name) await openStyle({ upload, name });
}

function likeliestFirst(a, b) {
  const rank = (name) => 100 * name.split("/").length + start.kinds.asset.indexOf(suffixOf(name));
  return rank(a) - rank(b) || a.localeCompare(b);
}
