"""Choosing primitives by the names of their nodes, meshes and materials."""

from fnmatch import fnmatchcase

from ..errors import Jigsaw3DError
from .document import Document
from .scene import Primitive

_MOST_LISTED = 60
_LABELS = {"nodes": "node", "meshes": "mesh", "materials": "material"}


def name_of(document: Document, kind: str, index: int) -> str:
    """What has no name goes by its place in the file, such as `node3`."""
    return document.json[kind][index].get("name") or f"{_LABELS[kind]}{index}"


class Names:
    """A node's name also stands for everything under it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._nodes: dict[int, dict[str, None]] = {}
        nodes = document.all("nodes")
        parents = {child: k for k, node in enumerate(nodes) for child in node.get("children", [])}
        for k, node in enumerate(nodes):
            above = k if "mesh" in node else None
            while above is not None:
                self._nodes.setdefault(node["mesh"], {})[name_of(document, "nodes", above)] = None
                above = parents.get(above)

    def of(self, primitive: Primitive) -> list[str]:
        names = [*self._nodes.get(primitive.mesh, ())]
        if "material" in primitive.json:
            names.append(name_of(self._document, "materials", primitive.json["material"]))
        return [*names, name_of(self._document, "meshes", primitive.mesh)]

    def matches(self, pattern: str, primitive: Primitive) -> bool:
        """Names may hold brackets and stars, so the pattern is also tried as plain text."""
        return any(name == pattern or fnmatchcase(name, pattern) for name in self.of(primitive))

    def check(self, pattern: str, primitives: list[Primitive]) -> None:
        if not any(self.matches(pattern, primitive) for primitive in primitives):
            names = sorted({name for primitive in primitives for name in self.of(primitive)})
            more = f" and {len(names) - _MOST_LISTED} more (see `jigsaw3d inspect`)" * (len(names) > _MOST_LISTED)
            listed = ", ".join(map(repr, names[:_MOST_LISTED]))
            raise Jigsaw3DError(f"no node or material matches {pattern!r}; the names are {listed}{more}")
