"""Light on ridges and dark in valleys, finer than any disc and in the picture's own colours."""

import numpy as np

from ..bake.paint import Paint, Painted
from ..core.arrays import f32
from ..engines.options import EngineOptions
from ..engines.protocol import Job
from ..geometry.analysis.occlusion import ambient_occlusion
from ..geometry.analysis.relief import relief_of
from ..geometry.surface import Points
from ..style.ramp import shift_along_ramp

_DEPTH, _OCCLUSION = 0.8, 1.5
"""The weights of the relief and of ambient occlusion, in log odds of paper against ink."""


def with_cavity_shading(paint: Paint, job: Job, options: EngineOptions) -> Paint:
    if not (job.layout and job.layout.cavity_shading):
        return paint
    relief, ramp = relief_of(job.surface), job.style.gamut.ramp
    occlusion = np.minimum(ambient_occlusion(job.surface, relief.points) - 0.9, 0)
    changes = f32(job.layout.cavity_shading * (_DEPTH * relief.heights + _OCCLUSION * occlusion))[:, None]

    def at(points: Points) -> Painted:
        painted = paint(points)
        change = np.nan_to_num(relief.scattered.at(changes, points)[:, 0])
        shift_along_ramp(ramp, change, job.style.gamut.bimodality, shown := painted.stacked())
        return painted._replace(colour=shown[:3].T)

    return at
