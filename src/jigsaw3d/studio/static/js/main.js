// Starts the page. Each of these modules looks after one piece of it, and redraws when the state changes.

import "./compare.js";
import "./inputs.js";
import "./painting.js";
import "./parts.js";
import "./settings.js";

import { discard, start } from "./api.js";
import { $ } from "./dom.js";
import { openAsset, openStyle } from "./loading.js";
import { change, state } from "./state.js";

function open({ asset, style }) {
  if (asset) openAsset({ source: asset, up: "y" });
  if (style) openStyle(style);
}

change({ settings: start.settings });
open(start.given);
$("sample").onclick = () => open(state.style ? { asset: start.sample.asset } : start.sample);
addEventListener("pagehide", ({ persisted }) => state.asset && !persisted && discard(state.asset.source.upload));
document.body.dataset.ready = "";
