// The state as the server takes it.

import { start } from "../api.js";
import { state } from "./state.js";

export const DRAFT_SIZE = 384;

export const fileName = (path) => path.split("/").at(-1);

/** With the pose last chosen for a file of this name. */
export const posed = (source, poses = state.poses) => ({
  source,
  up: "y",
  static: false,
  ...poses[fileName(source.name)],
});

export function withPose({ name }, fields) {
  return { ...state.poses, [fileName(name)]: { ...state.poses[fileName(name)], ...fields } };
}

export function recipe() {
  const inMode = (wanted) => state.rules.filter(({ mode }) => mode === wanted);
  const { light } = state.settings.shading === "painted" ? state.settings : start.settings; // toon's is the view's own
  const colours = Object.entries(state.colours);
  return {
    asset: posed(state.asset.source),
    style: state.style,
    parts: inMode("own").map(({ pattern, style, settings }) => ({ pattern, style, settings })),
    lock: [
      ...inMode("lock").map(({ pattern }) => pattern),
      ...colours.filter(([, to]) => to === "lock").map(([old]) => old),
    ],
    pins: Object.fromEntries(colours.filter(([, to]) => to !== "lock")),
    world_size: state.look?.world_size,
    settings: { ...state.settings, light },
  };
}

/** Such as "64 voxels", if an effect sets the size of the textures; otherwise "". */
export const gridOf = ({ voxels, pixels }) => (voxels ? `${voxels} voxels` : pixels ? `${pixels} pixels` : "");

/** The recipe, to be painted no larger than `size`. */
export const limited = (full, size) => (full.settings.size > size ? { ...full, draft_size: size } : full);
