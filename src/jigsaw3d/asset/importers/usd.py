"""USD and USDZ, through usd-core."""

from typing import Any

import numpy as np

from ...errors import Jigsaw3DError
from .builder import Builder

try:
    from pxr import Tf, Usd, UsdGeom, UsdShade
except ImportError as error:
    raise Jigsaw3DError("reading USD needs the usd extra: pip install 'jigsaw3d[usd]'") from error

from .usd_geometry import START, add_attributes, array, orient_and_drop_holes, pose_at_rest, read_shape, uv_names
from .usd_materials import UsdMaterial, read_material
from .usd_optics import read_optic
from .usd_stage import Stage

_Z_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_DEFINED = Usd.TraverseInstanceProxies()
# A point instancer's prototypes are often kept under an "over", so that nothing else shows them.
_IN_PROTOTYPE = Usd.TraverseInstanceProxies(Usd.PrimIsActive)


def read(data: bytes, builder: Builder) -> None:
    try:
        stage = Stage(data, builder)
        _check_motion(stage, builder)
        _Scene(stage, builder).add_all()
        if stage.missing_layers and not builder.document.all("meshes"):
            raise Jigsaw3DError(stage.missing_layers[0])
    except (Tf.ErrorException, UnicodeDecodeError, RecursionError) as error:
        raise Jigsaw3DError("the USD data is damaged; export it again") from error


def _check_motion(stage: Stage, builder: Builder) -> None:
    prims = list(stage.usd.Traverse())
    prims += [prim for prototype in stage.usd.GetPrototypes() for prim in Usd.PrimRange(prototype)]
    kinds = {prim.GetTypeName() for prim in prims}
    builder.drop_motion(
        rig="Skeleton" in kinds,
        blend_shapes="BlendShape" in kinds,
        animation=stage.has_clips or any(_varies(a) for prim in prims for a in prim.GetAuthoredAttributes()),
    )


def _varies(attribute: Any) -> bool:
    """Exporters often write the same value at every frame."""
    if not attribute.ValueMightBeTimeVarying():
        return False
    times, first = attribute.GetTimeSamples(), attribute.Get(START)
    return not times or any(attribute.Get(time) != first for time in times)  # a spline has no samples


def _source_path(prim: Any) -> Any:
    """The same for every instance of a prim."""
    return (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()


class _Scene:
    def __init__(self, stage: Stage, builder: Builder) -> None:
        self._stage, self._builder = stage, builder
        self._materials: dict[Any, UsdMaterial] = {}
        self._meshes: dict[tuple[Any, ...], int | None] = {}
        metres = float(stage.usd.GetMetadata("metersPerUnit"))  # UsdGeom refuses the float of older files
        self._metres = metres
        upright = _Z_UP if UsdGeom.GetStageUpAxis(stage.usd) == "Z" else np.eye(4)
        self._root = builder.add_node(builder.path.stem, matrix=upright @ np.diag([metres, metres, metres, 1]))

    def add_all(self) -> None:
        for prim in self._stage.usd.GetPseudoRoot().GetFilteredChildren(_DEFINED):
            self._add(prim, self._root, _DEFINED)

    def _add(self, prim: Any, parent: int, predicate: Any, hidden: bool = False) -> None:
        imageable = UsdGeom.Imageable(prim)
        if not imageable and prim.GetTypeName():  # materials, subsets, animations
            return
        if imageable and imageable.GetPurposeAttr().Get() in ("guide", "proxy"):
            self._builder.note("guide and proxy prims are left out")
            return
        hidden = hidden or (bool(imageable) and imageable.GetVisibilityAttr().Get(START) == "invisible")
        matrix = None
        if movable := UsdGeom.Xformable(prim):
            matrix = np.array(movable.GetLocalTransformation(START)).T
            parent = self._root if movable.GetResetXformStack() else parent
        mesh = self._mesh(prim) if prim.IsA(UsdGeom.Gprim) else None
        node = self._builder.add_node(prim.GetName(), parent, matrix, mesh)
        if hidden:
            self._builder.hide(node)
        if optic := read_optic(prim, self._metres, self._builder):
            self._builder.add_optic(node, optic)
        if prim.IsA(UsdGeom.PointInstancer):
            self._add_instances(prim, node, hidden)
        else:
            for child in prim.GetFilteredChildren(predicate):
                self._add(child, node, predicate, hidden)

    def _add_instances(self, prim: Any, parent: int, hidden: bool) -> None:
        instancer, chosen = UsdGeom.PointInstancer(prim), array(prim, "protoIndices")
        prototypes = [self._stage.usd.GetPrimAtPath(path) for path in instancer.GetPrototypesRel().GetTargets()]
        matrices = instancer.ComputeInstanceTransformsAtTime(
            START, START, UsdGeom.PointInstancer.ExcludeProtoXform, UsdGeom.PointInstancer.IgnoreMask
        )
        if len(matrices) != len(chosen) or not all(prototypes):
            raise Jigsaw3DError(f"the instances of {prim.GetName()} do not match its prototypes; export it again")
        first: dict[int, int] = {}
        for k in np.flatnonzero(instancer.ComputeMaskAtTime(START) or np.ones(len(chosen))).tolist():
            node = self._builder.add_node(f"{prim.GetName()} {k}", parent, np.array(matrices[k]).T)
            if first.setdefault(chosen[k], node) == node:
                self._add(prototypes[chosen[k]], node, _IN_PROTOTYPE, hidden)
            else:
                self._builder.copy_children(first[chosen[k]], node)

    def _mesh(self, prim: Any) -> int | None:
        subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()
        bound = [self._material(part) for part in (prim, *(subset.GetPrim() for subset in subsets))]
        colour_name = next((network.colour_name for network in bound if network.colour_name), None)
        # Instances share a mesh unless they inherit different materials or colours.
        colour = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(colour_name) if colour_name else None
        key = (_source_path(prim), _source_path(colour.GetAttr().GetPrim()) if colour else None, *map(id, bound))
        if key in self._meshes:
            return self._meshes[key]
        polygons = read_shape(prim, self._builder)
        if polygons is None or not len(polygons.corners):
            return None
        polygons.materials = np.zeros(len(polygons.sizes), int)
        for slot, subset in enumerate(subsets, 1):
            faces = array(subset.GetPrim(), "indices")
            if ((faces < 0) | (faces >= len(polygons.sizes))).any():
                raise Jigsaw3DError(f"subset {subset.GetPrim().GetName()} has a face out of range; export it again")
            polygons.materials[faces] = slot
        add_attributes(polygons, prim, colour_name, self._builder)
        pose_at_rest(polygons, prim)
        if polygons.colours is not None:
            coloured = np.array([network.colour_name is not None for network in bound])[polygons.materials]
            at = np.where(np.repeat(coloured, polygons.sizes), polygons.colours.at, -1)
            polygons.colours = polygons.colours._replace(at=at)
        orient_and_drop_holes(polygons, prim)
        double_sided = bool(UsdGeom.Gprim(prim).GetDoubleSidedAttr().Get())
        materials = [network.on_mesh(uv_names(prim), double_sided) for network in bound]
        [self._meshes[key]] = self._builder.add_meshes(polygons, materials, [prim.GetName()])
        return self._meshes[key]

    def _material(self, prim: Any) -> UsdMaterial:
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial(UsdShade.Tokens.preview)[0].GetPrim()
        path = _source_path(material) if material else None
        if path not in self._materials:
            self._materials[path] = read_material(material, self._stage, self._builder)
        return self._materials[path]
