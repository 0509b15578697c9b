"""What is worked out once for an asset, and once for an asset and a picture, whatever the other options are."""

from typing import NamedTuple

import numpy as np

from ...core.memo import Memo
from ...core.threads import in_background, in_parallel
from ...geometry.surface import Surface, per_asset
from ...style.reference import Reference
from .cells import cells_of
from .clay_views import ClayView, clay_views
from .dinov2 import Dinov2
from .figure import Figure, figure_of
from .matching import AssetTokens, asset_tokens, likeness
from .pinhole import Pinhole, sight_of
from .propagation import graph_of
from .registration import register
from .subject import find_subject, overview_of, reference_of
from .warping import warped

_MIN_LIKENESS, _MIN_SUBJECT_LIKENESS = 0.55, 0.45
"""The `likeness` from which a figure is similar to the asset, and the same if it is the picture's evident subject."""
_SUBJECT_SHARE = 1 / 6
"""The share of a picture with no plain backdrop from which a figure is its evident subject."""
_FULL_COVER = 0.9
"""The asset's tokens that are searched for have this much of the median cover, which leaves out its outline."""
_MIN_SUPPORT = (0.39, 0.33)
"""The support from which a figure is the asset itself, if it has flat colours, and if texture hides its edges."""
_EXACT_SUPPORT = 0.55
"""That from which it needs no warping."""
_WARPING_GAIN = 0.08
"""Warping gains this much support by chance."""
_CHANCE_OVERLAP, _OVERLAP_WEIGHT = 0.85, 2
"""Outlines that overlap more than the first add to the support, which is low where a picture is full of texture."""
_OTHER_SIDE = 0.7
"""The greatest cosine between the cameras of two figures that count as two poses."""
_LESSER_POSE = 0.6
"""The share of the best pose's support that a further one needs."""
_MAX_PICTURES = 8


class Comparison(NamedTuple):
    asset: AssetTokens
    figures: list[Figure]
    """Those to take colours from, the best first."""
    cameras: list[Pinhole]
    """One for each figure if they show the asset itself, and otherwise none."""
    subject: Reference | None
    """The figures without the rest of the picture, if they are like the asset."""


class _Pose(NamedTuple):
    figure: Figure
    camera: Pinhole
    support: float

    @property
    def shows_asset(self) -> bool:
        return bool(self.support >= np.interp(self.figure.painterliness, (0, 1), _MIN_SUPPORT))


def compared(surface: Surface, reference: Reference, model: Dinov2, markings: bool) -> Comparison | None:
    """None if the asset is too thin for any view to show it."""
    return _comparisons(surface).get(
        (reference, model, markings), lambda: _compare(surface, reference, model, markings)
    )


@per_asset
def _comparisons(surface: Surface) -> Memo:
    """Apart from `recent_results`, where a run of new seeds would evict them."""
    return Memo(_MAX_PICTURES)


def _compare(surface: Surface, reference: Reference, model: Dinov2, markings: bool) -> Comparison | None:
    with in_background(lambda: overview_of(reference, model)) as reading:
        views, asset = surface.analyses.get((_viewed, model, markings), lambda: _viewed(surface, model, markings))
    if asset is None:
        return None
    overview = reading.result()
    apart, together = find_subject(overview, asset.features[asset.cover >= np.median(asset.cover) * _FULL_COVER])
    regions = apart if together is None else [*apart, together]
    with in_background(lambda: graph_of(surface)):
        figures = in_parallel(lambda region: figure_of(overview, region, model), regions)
    is_cut_out = not reference.mask.all()
    is_evident = [is_cut_out or (own is not together and own.mean() > _SUBJECT_SHARE) for own in regions]
    if not (similar := _similar(asset, figures, is_evident)):
        return Comparison(asset, [], [], None)

    def poses_of(candidates: list[Figure]) -> list[_Pose]:
        return _distinct(in_parallel(lambda figure: _pose(surface, views, figure), candidates))

    # An asset in several pieces is most like the whole subject. One on a sheet of poses is most like a single figure.
    as_one = poses_of(similar[:1]) if similar[0].region is together else []
    poses = as_one or poses_of([figure for figure in similar if figure.region is not together])
    used = [pose.figure for pose in poses] or similar[:1]
    subject = reference_of(overview, [figure.region for figure in used])
    return Comparison(asset, used, [pose.camera for pose in poses], subject)


def _similar(asset: AssetTokens, figures: list[Figure], is_evident: list[bool]) -> list[Figure]:
    """Those that are like the asset, the most alike first."""
    scores = [likeness(asset, figure) for figure in figures]
    least = np.where(is_evident, _MIN_SUBJECT_LIKENESS, _MIN_LIKENESS)
    return [figures[k] for k in np.argsort(scores)[::-1] if scores[k] >= least[k]]


def _viewed(surface: Surface, model: Dinov2, markings: bool) -> tuple[list[ClayView], AssetTokens | None]:
    views = clay_views(surface, model, markings)
    return views, asset_tokens(cells_of(surface), views) if views else None


def _pose(surface: Surface, views: list[ClayView], figure: Figure) -> _Pose:
    camera, support = register(surface, views, figure)
    if support < _EXACT_SUPPORT and (bent := warped(surface, figure, camera))[1] > support + _WARPING_GAIN:
        figure, support = bent
    outline = sight_of(surface, camera, figure.mask.shape).mask
    overlap = (outline & figure.mask).sum() / max((outline | figure.mask).sum(), 1)
    return _Pose(figure.within(outline), camera, support + _OVERLAP_WEIGHT * max(overlap - _CHANCE_OVERLAP, 0))


def _distinct(poses: list[_Pose]) -> list[_Pose]:
    """Those that show the asset, each from another side. So of a row of characters, only the best is taken."""
    least, kept = _LESSER_POSE * max((pose.support for pose in poses), default=0), list[_Pose]()
    for pose in sorted(poses, key=lambda pose: -pose.support):
        is_new = all(pose.camera.axes[2] @ own.camera.axes[2] < _OTHER_SIDE for own in kept)
        if pose.shows_asset and pose.support >= least and is_new:
            kept.append(pose)
    return kept
