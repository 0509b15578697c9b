"""Objects that the source file hides. They go into a second scene, which no viewer shows unless asked."""

from ..document import Document, Json
from ..links import walk
from ..visibility import node_visibility
from .optics import LIGHTS

HIDDEN = "hidden"
"""The name of that scene, and the key by which an importer marks a node whose mesh or light belongs in it."""
_POSE = ("name", "matrix", "translation", "rotation", "scale")
_MESH = ("mesh", "skin", "weights")


def move_hidden_objects(document: Document) -> None:
    """Move each marked mesh and light under still copies of its ancestors, and note it.

    Levels of detail stay, as an engine switches them on. So do all meshes, if none would show otherwise.
    A skinned mesh goes into no scene, as glTF allows it only in the one that has its bones.
    """
    nodes = document.all("nodes")
    marked = [k for k, node in enumerate(nodes) if node.pop(HIDDEN, False)]
    lights = [k for k in marked if LIGHTS in nodes[k].get("extensions", {}) and "children" not in nodes[k]]
    meshes = [k for k in marked if "mesh" in nodes[k]]
    if not (marked := lights + (meshes if len(meshes) < sum("mesh" in node for node in nodes) else [])):
        return
    visibility = node_visibility(document)
    parents = {child: k for k, node in enumerate(nodes) for child in node.get("children", [])}
    scene: Json = {"name": HIDDEN, "nodes": []}
    copies: dict[int, int] = {}

    def attach(index: int, parent: int | None) -> None:
        if "skin" not in nodes[index]:
            (scene["nodes"] if parent is None else nodes[copy_of(parent)].setdefault("children", [])).append(index)

    def copy_of(index: int) -> int:
        if index not in copies:
            copies[index] = document.add("nodes", {key: nodes[index][key] for key in _POSE if key in nodes[index]})
            attach(copies[index], parents.get(index))
        return copies[index]

    moved = [index for index in marked if visibility[index].level is None]
    leaves = {index for index in moved if "children" not in nodes[index]}
    if any("skin" in nodes[index] for index in moved):
        document.note("hidden skinned meshes keep their skins, but are in no scene")
    for index in moved:
        if index in leaves:
            attach(index, parents.get(index))
            continue
        holder = document.add("nodes", {"name": nodes[index]["name"]}) if "skin" in nodes[index] else copy_of(index)
        nodes[holder] |= {key: nodes[index].pop(key) for key in _MESH if key in nodes[index]}
        for target, _ in walk(document.json, "animations/#/channels/#/target/node"):
            if (target["node"], target["path"]) == (index, "weights"):
                target["node"] = holder
    shown = document.all("scenes")[document.json.get("scene", 0)]
    shown["nodes"] = [root for root in shown["nodes"] if root not in leaves]
    for parent in (nodes[index] for index in {parents[leaf] for leaf in leaves if leaf in parents}):
        if children := [child for child in parent.pop("children") if child not in leaves]:
            parent["children"] = children
    if scene["nodes"]:
        document.add("scenes", scene)
        document.note(f"hidden objects are in a second scene, named {HIDDEN!r}")


def rejoin_hidden_objects(document: Document) -> list[int]:
    """Put them back in the default scene, under their own parents. Returns their nodes."""
    nodes, scenes, found = document.all("nodes"), document.all("scenes"), list[int]()

    def pose(index: int) -> str:
        return str([nodes[index].get(key) for key in _POSE])

    def rejoin(hidden: list[int], siblings: list[int]) -> None:
        originals = {pose(index): index for index in siblings}
        for index in hidden:
            if "mesh" not in nodes[index] and "children" in nodes[index] and pose(index) in originals:
                rejoin(nodes[index]["children"], nodes[originals[pose(index)]].setdefault("children", []))
                nodes[index] = {}
            else:
                siblings.append(index)
                found.append(index)

    in_scenes = {root for scene in scenes for root in scene.get("nodes", [])}
    roots = [root for root in document.roots() if root not in in_scenes and "skin" in nodes[root]]
    shown = scenes[document.json.get("scene", 0)]
    roots += [root for own in scenes if own is not shown and own.get("name") == HIDDEN for root in own.get("nodes", [])]
    rejoin(roots, shown.setdefault("nodes", []))
    for index in found:
        found += nodes[index].get("children", [])
    return found
