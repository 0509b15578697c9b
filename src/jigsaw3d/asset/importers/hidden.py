"""Objects that the source file hides. They go into a second scene, which no viewer shows unless asked."""

from ..document import Document, Json
from ..visibility import node_visibility

HIDDEN = "hidden"
"""The name of that scene, and the key by which an importer marks a node whose mesh belongs in it."""


def move_hidden_meshes(document: Document) -> bool:
    """Move each marked mesh under copies of its ancestors. Returns whether any moved.

    Levels of detail stay, as an engine switches them on. So does everything, if nothing else would show.
    """
    nodes = document.all("nodes")
    marked = [k for k, node in enumerate(nodes) if node.pop(HIDDEN, False) and "mesh" in node]
    if not marked or len(marked) == sum("mesh" in node for node in nodes):
        return False
    visibility = node_visibility(document)
    parents = {child: k for k, node in enumerate(nodes) for child in node.get("children", [])}
    scene: Json = {"name": HIDDEN, "nodes": []}
    copies: dict[int, Json] = {}

    def attach(index: int, parent: int | None) -> None:
        (scene["nodes"] if parent is None else copy_of(parent).setdefault("children", [])).append(index)

    def copy_of(index: int) -> Json:
        if index not in copies:
            copies[index] = {key: value for key, value in nodes[index].items() if key not in ("mesh", "children")}
            attach(document.add("nodes", copies[index]), parents.get(index))
        return copies[index]

    moved = [index for index in marked if visibility[index].level is None]
    leaves = {index for index in moved if "children" not in nodes[index]}
    for index in moved:
        if index in leaves:
            attach(index, parents[index])
        else:
            copy_of(index)["mesh"] = nodes[index].pop("mesh")
    for parent in (nodes[index] for index in {parents[leaf] for leaf in leaves}):
        if children := [child for child in parent.pop("children") if child not in leaves]:
            parent["children"] = children
    if moved:
        document.add("scenes", scene)
    return bool(moved)
