"""UV validation: tiling, overlaps, collapsed faces, and bleeding between islands."""

from dataclasses import replace

import numpy as np

from ...core.arrays import dot, edge_hashes, f32, length, row_hashes
from ..surface import Surface
from ..texture_layers import uv_areas
from .page import MARGIN, Page

_MAX_BLEEDING = 0.035
"""The fraction of a page's texels that may lie on a seam where another island bleeds in."""
_MIN_VISIBLE_WEIGHT = 0.05


def layout_fault(surface: Surface, page: Page) -> str:
    """What makes the UVs invalid at any texture size; empty if nothing does."""
    areas = surface.areas[page.faces]
    total, covered = areas.sum(dtype=float), np.abs(uv_areas(page.uv))
    if total == 0:
        return ""
    if np.ptp(np.asfortranarray(page.uv), axis=1).max() > 1.001 or (page.wraps and covered.sum() > 1.001):
        return "tiling"
    if covered.sum() > 1.01:
        return "overlapping"
    collapsed = covered * total < areas * 0.01
    if covered.sum() < 0.08 or areas[collapsed].sum() > 0.02 * total:
        return "too small to paint on, as in a palette"
    # Where faces overlap, the raster depends on the draw order. The jitter keeps shared edges off texel centres.
    jittered = replace(page, uv=page.uv * np.float32(0.99999) + f32([3.1e-6, 7.3e-6]))
    size = 256 if len(areas) < 500 else 768
    (first, rows), (last, _) = jittered.rasterize(size), jittered.rasterize(size, backwards=True)
    overlapped = rows[last.face[first.face != last.face]]
    overlap_area = (areas[overlapped] / np.maximum(covered[overlapped] * size**2, 1)).sum()
    return "overlapping" if overlap_area > 0.003 * total else ""


def bleeds(surface: Surface, page: Page, size: int) -> bool:
    """Whether, at this size, bilinear filtering on the seams reads too much of islands that are distant in 3D."""
    edges = edge_hashes(row_hashes(page.uv.reshape(-1, 2)).reshape(-1, 3))
    _, first, uses = np.unique(edges, return_index=True, return_counts=True)
    row, corner = np.divmod(first[uses == 1], 3)
    lengths, texel_areas = length(page.uv[row, corner] - page.uv[row, (corner + 1) % 3]), np.abs(uv_areas(page.uv))
    seam_fraction = lengths.sum() / (texel_areas.sum() * size + 1e-12)
    if seam_fraction <= _MAX_BLEEDING:
        return False
    rng, count = np.random.default_rng(0), 4000
    edge = np.searchsorted(np.cumsum(lengths, dtype=float), rng.random(count) * lengths.sum(dtype=float) * 0.999999)
    row, weights, t = row[edge], np.zeros((count, 3)), rng.random(count)
    weights[np.arange(count), corner[edge]], weights[np.arange(count), (corner[edge] + 1) % 3] = t, 1 - t
    position = surface.points(page.faces[row], weights, 0).position
    max_distance = 4 * np.sqrt(surface.areas[page.faces[row]] / np.maximum(texel_areas[row], 1e-14)) / size
    uv_in_texels = dot(page.uv[row].swapaxes(1, 2), weights[:, None]) * size - 0.5
    (raster, rows), foreign_weight = page.rasterize(size, margin=MARGIN), np.zeros(count)
    for step in np.ndindex(2, 2):
        texel = np.floor(uv_in_texels).astype(int) + step
        x, y = (texel % size if page.wraps else texel.clip(0, size - 1)).T
        triangle = raster.face[y, x].clip(0)
        other = surface.points(page.faces[rows[triangle]], raster.weights(y * size + x, triangle), 0).position
        foreign_weight += (1 - np.abs(texel - uv_in_texels)).prod(axis=1) * (length(other - position) > max_distance)
    return bool(np.mean(foreign_weight > _MIN_VISIBLE_WEIGHT) * seam_fraction > _MAX_BLEEDING)
