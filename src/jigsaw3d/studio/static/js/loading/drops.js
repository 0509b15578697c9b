// Sorting out files of any kinds, from a drop or a picker.

import { discard, job, upload } from "../api.js";
import { notify } from "../panels/notices.js";
import { fileName } from "../project/recipe.js";
import { change } from "../project/state.js";
import { awaited, takeAsset } from "./assets.js";
import { kindOf } from "./files.js";
import { loading } from "./loading.js";
import { styleFields } from "./styles.js";

let early = []; // side files that came before their asset
let previous = Promise.resolve();

const ofKind = (files, ...kinds) => files.filter(({ name }) => kinds.includes(kindOf(name)));
const merged = (old, files) => [...new Map([...old, ...files].map((file) => [file.name, file])).values()];

/** `meant` is "asset" or "style", if the user said which. Other files wait for an asset that may need them. */
export function loadFiles(files, meant) {
  const hasAsset = ofKind(files, "asset", "archive").length > 0;
  previous = hasAsset
    ? loadNew(merged(early.splice(0), files), "asset")
    : previous.then(() => loadOthers(files, meant));
}

function loadOthers(files, meant) {
  const [wanted, sides] = [meant === "style" ? null : awaited(), ofKind(files, "side")];
  const isNeeded = ({ name }) => wanted.needs.some((need) => need.toLowerCase() === fileName(name).toLowerCase());
  if (wanted && (sides.length || files.some(isNeeded))) return loadSideFiles(wanted.asset, files);
  if (!sides.length)
    return loadNew(files, ofKind(files, "picture", "look").length ? "style" : (meant ?? "asset"), wanted?.asset);
  early = merged(early, files);
  notify("asset", `${fileName(sides[0].name)} belongs to a .gltf or an .obj. Drop that too.`);
}

/** `waiting` is an asset that lacks side files. It gets pictures that seem to be its textures. */
function loadNew(files, place, waiting) {
  return loading(place, async (signal, report) => {
    const nothing = new Error("There is no asset, picture or look in there; choose another");
    if (!files.length) throw nothing;
    const id = await upload(files, signal, report);
    const { assets, styles, textures } = await job(`uploads/${id}/contents`, waiting?.source, signal, report);
    if (waiting && textures.length && !styles.length) return loadSideFiles(waiting, files, false);
    const name = assets[0] ?? styles[0] ?? ofKind(files, undefined, "look")[0]?.name;
    if (!name) throw nothing;
    const source = { upload: id, name };
    if (assets.length || (place === "asset" && !styles.length)) {
      return takeAsset({ source, choices: assets }, { styles, textures }, signal, report);
    }
    await styleFields(source, signal)
      .then(change)
      .finally(() => discard(id));
  });
}

/** They go beside the asset, where any file that it names is looked for. */
function loadSideFiles(asset, files, mayHoldStyle = true) {
  return loading("asset", async (signal, report) => {
    const folder = asset.source.name.replace(/[^/]*$/, "");
    const beside = files.map(({ name, file }) => ({ name: folder + fileName(name), file }));
    const source = { ...asset.source, upload: await upload(beside, signal, report, asset.source.upload) };
    const loose = beside.filter((_, k) => !files[k].name.includes("/"));
    const pictures = ofKind(loose, "picture").map(({ name }) => name);
    await takeAsset({ ...asset, source }, mayHoldStyle ? { styles: pictures } : { textures: pictures }, signal, report);
  });
}
