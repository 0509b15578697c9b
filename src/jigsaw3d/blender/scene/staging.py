"""Temporary copies of objects, which can be evaluated and baked without touching the user's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Modifier, Object

from .outline import outline_of


def shaping_modifiers(obj: Object) -> list[Modifier]:
    """Those that give the shape that is painted: at rest, and with no particles or outline."""
    return [own for own in obj.modifiers if own.type not in ("ARMATURE", "PARTICLE_SYSTEM") and own != outline_of(obj)]


class Stage:
    """A scene with one copied object, at rest, and the other data that goes when it does."""

    def __init__(self) -> None:
        self._temporary: list[Any] = []
        self.scene = self.temporary(bpy.data.scenes.new("jigsaw3d stage"))
        self.scene.frame_current = bpy.context.scene.frame_current
        self.object: Object = None

    def temporary(self, data: Any) -> Any:
        self._temporary.append(data)
        return data

    def copy(self, source: Object) -> None:
        obj = self.object = self.temporary(source.copy())
        obj.data = self.temporary(source.data.copy())
        obj.animation_data_clear()
        obj.constraints.clear()
        obj.parent, obj.hide_viewport, obj.hide_render, obj.hide_select = None, False, False, False
        obj.matrix_world = source.matrix_world
        shaping = shaping_modifiers(obj)
        for modifier in [own for own in obj.modifiers if own not in shaping]:
            obj.modifiers.remove(modifier)
        self.scene.collection.objects.link(obj)

    def context(self) -> Any:
        """A context manager in which operators act on the copy."""
        return bpy.context.temp_override(
            scene=self.scene,
            view_layer=self.scene.view_layers[0],
            active_object=self.object,
            object=self.object,
            selected_objects=[self.object],
            selected_editable_objects=[self.object],
        )

    def evaluated(self) -> Object:
        with self.context():
            return self.object.evaluated_get(bpy.context.evaluated_depsgraph_get())

    def remove(self) -> None:
        bpy.data.batch_remove(self._temporary)


@contextmanager
def staged(source: Object) -> Iterator[Stage]:
    """Never yield to Blender inside this block: the user could save the copies, or undo them away."""
    stage = Stage()
    try:
        stage.copy(source)
        yield stage
    finally:
        stage.remove()
