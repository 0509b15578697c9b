// The two models in the view: the asset as it was, and as painted. A model stays until its successor has loaded.

import { Box3, Group, Vector3 } from "../../vendor/three.min.js";
import { goHome } from "./camera.js";
import { Model } from "./model.js";

export const models = { before: null, after: null };
/** Holds both, centred and scaled to radius 1. */
export const frame = new Group();

const listeners = [];
let assetShown = Promise.resolve();

export const onModels = (listener) => listeners.push(listener);

function replace(slot, model) {
  const old = models[slot];
  models[slot] = model;
  if (model) frame.add(model.root);
  old?.root.removeFromParent();
  for (const listener of listeners) listener(slot);
  requestAnimationFrame(() => old?.dispose()); // after the next drawing, which can then reuse its shaders
}

function fitFrame({ root, pieces }) {
  root.updateMatrixWorld(true);
  const [box, vertex] = [new Box3().setFromObject(root, true), new Vector3()];
  const centre = box.getCenter(new Vector3());
  let radius = Math.max(...box.getSize(vertex)) / 2; // for instances, whose vertices are not visited
  for (const { mesh } of pieces) {
    for (let k = 0; k < mesh.geometry.attributes.position.count && !mesh.isInstancedMesh; k++) {
      radius = Math.max(radius, mesh.getVertexPosition(k, vertex).applyMatrix4(mesh.matrixWorld).distanceTo(centre));
    }
  }
  frame.scale.setScalar(1 / (radius || 1));
  frame.position.copy(centre).multiply(frame.scale).negate();
}

/** `bytes` is a GLB, or undefined for none. */
export function showAsset(bytes, keepCamera) {
  const shown = assetShown.then(async () => {
    const loading = bytes ? Model.load(bytes) : Promise.resolve(null);
    const model = await loading.catch(() => null);
    if (model) fitFrame(model);
    if (!keepCamera) goHome();
    clearPainted();
    replace("before", model);
    await loading;
  });
  assetShown = shown.catch(() => {});
  return shown;
}

export async function showPainted(bytes, signal) {
  const [model] = await Promise.all([Model.load(bytes), assetShown]);
  if (models.before) await model.follow(models.before);
  if (signal.aborted) model.dispose();
  signal.throwIfAborted();
  replace("after", model);
}

export function clearPainted() {
  if (models.after) replace("after", null);
}
