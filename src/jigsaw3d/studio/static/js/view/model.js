// A GLB as three.js objects: its materials, lit and unlit, and its animation.

import { AnimationMixer, GLTFLoader, MeshBasicMaterial } from "../../vendor/three.min.js";
import { applyToon } from "/effects/toon.js";

const SHARED = ["color", "map", "vertexColors", "transparent", "opacity", "alphaTest", "side", "depthWrite"];
const ANISOTROPY = 4;
/** A loader plugin that gives only each clip's name. Reading dozens of clips would delay the first picture. */
const clipNames = ({ json }) => ({
  name: "clip names",
  loadAnimation: async (k) => json.animations[k].name || `Clip ${k + 1}`,
});

const texturesOf = (material) => Object.values(material).filter((value) => value?.isTexture);

export class Model {
  /** For each: {mesh, primitive, lit, unlit}. The server names each material after its primitive's number. */
  pieces = [];
  #mixer;
  #parser;
  #clip = null;
  #leader = null;
  #followed = []; // pairs of an animated node of the leader, and this model's own

  static async load(bytes) {
    const gltf = await new GLTFLoader()
      .register(clipNames)
      .parseAsync(bytes, "")
      .catch(() => {
        throw new Error("The browser could not show this asset; it can still be downloaded");
      });
    const model = new Model(gltf);
    await applyToon(gltf);
    for (const piece of model.pieces) {
      model.isToon ||= piece.lit !== piece.mesh.material;
      piece.lit = piece.mesh.material;
    }
    return model;
  }

  constructor({ scene, animations, parser }) {
    Object.assign(this, { root: scene, clipNames: animations, isToon: false });
    this.#parser = parser;
    this.#mixer = new AnimationMixer(scene);
    scene.traverse((object) => {
      if (object.isLight) object.visible = false;
      if (object.isMesh) this.#add(object);
    });
  }

  #add(mesh) {
    const lit = mesh.material;
    const unlit = new MeshBasicMaterial({
      ...Object.fromEntries(SHARED.map((key) => [key, lit[key]])),
      toneMapped: false,
    });
    if (lit.isMeshBasicMaterial) lit.toneMapped = false;
    for (const texture of texturesOf(lit)) texture.anisotropy = ANISOTROPY;
    mesh.frustumCulled = false; // its bounds are those of its rest pose
    this.pieces.push({ mesh, primitive: Number(lit.name), lit, unlit });
  }

  setUnlit(isUnlit) {
    for (const { mesh, lit, unlit } of this.pieces) mesh.material = isUnlit ? unlit : lit;
  }

  async chooseClip(index) {
    if (index === this.#clip) return;
    this.#clip = index;
    const clip = await this.#parser.loadAnimation(index);
    if (index !== this.#clip) return;
    this.#mixer.stopAllAction();
    this.#mixer.clipAction(clip).play();
  }

  /** From now on it is posed like `leader`, whose nodes have the same numbers. So drafts need not hold the clips. */
  async follow(leader) {
    const channels = (leader.#parser.json.animations ?? []).flatMap((clip) => clip.channels);
    const numbers = new Set(channels.map(({ target }) => target.node).filter((k) => k in this.#parser.json.nodes));
    const pairOf = (k) => Promise.all([leader, this].map((model) => model.#parser.getDependency("node", k)));
    this.#followed = await Promise.all([...numbers].map(pairOf));
    this.#leader = leader;
  }

  /** A leader must be posed before its follower. */
  pose(seconds) {
    this.#mixer.setTime(seconds);
    for (const [theirs, own] of this.#followed) {
      for (const key of ["position", "quaternion", "scale"]) own[key].copy(theirs[key]);
      const weights = this.#leader.#morphedIn(theirs)[0]?.morphTargetInfluences;
      for (const mesh of weights ? this.#morphedIn(own) : []) mesh.morphTargetInfluences = weights;
    }
  }

  /** The node's own primitives that have morph targets, without those of its child nodes. */
  #morphedIn(object) {
    const parts = object.children.filter((child) => this.#parser.associations.get(child)?.nodes === undefined);
    return [...(object.morphTargetInfluences ? [object] : []), ...parts.flatMap((part) => this.#morphedIn(part))];
  }

  /** The parser's list includes textures that only a toon shader holds. */
  dispose() {
    this.root.removeFromParent();
    const own = this.pieces.flatMap(({ lit, unlit }) => [lit, unlit, ...texturesOf(lit)]);
    this.root.traverse(({ geometry, skeleton, material }) => own.push(geometry, skeleton, material)); // lines too
    for (const resource of new Set([...own, ...this.#parser.associations.keys()])) {
      resource?.image?.close?.();
      resource?.dispose?.();
    }
  }
}
