"""The stages, from an asset and a picture to the painted asset.

asset ─► Surface ─┐
                  ├─► layout ─► engine ─► paint effects ─► bake ─► asset effects ─► the asset
picture ─► Style ─┘
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.files import PathLike
from ..core.progress import Progress, Stopwatch, silent
from ..core.threads import in_background, running
from ..effects.options import check_no_effects
from ..effects.table import paint_with_effects
from ..engines.models import Models
from ..engines.protocol import Job, Painting, engine_named
from ..errors import Jigsaw3DError
from ..geometry.surface import Surface
from ..layout.direction import ColourChoices
from ..layout.sources import layout_of, recolouring_for
from ..layout.survey import survey
from ..options import Options
from ..style.analysis import Style
from ..style.picture import Picture
from ..views.folder import read_folder
from ..views.rendering import PaintedView
from .effects import bake_with_effects
from .levels_of_detail import level_painter
from .loaded_asset import Baked, Division, LoadedAsset
from .look import Look, Part, Pins
from .result import Result
from .tiled_materials import paint_tiles
from .upright import turn_upright

_QUICK_ENGINES = ("surface", "material")


def stylize(
    mesh: PathLike,
    style: PathLike | Picture | Look,
    *,
    crop: Sequence[int] | None = None,
    mask: PathLike | None = None,
    parts: Mapping[str, Part] | None = None,
    lock: Iterable[str] = (),
    pins: Pins = (),
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Paint the asset at `mesh` in the style of a picture or a look. Other keywords are the fields of `Options`."""
    with running(stopwatch := Stopwatch(progress)):
        stopwatch("read", 0.0)
        look = Look.of(style, crop=crop, mask=mask, parts=parts, lock=lock, pins=pins, **options)
        with in_background(lambda: look.picture.reference):
            loaded = LoadedAsset(Path(mesh), look.options)
        loaded.check_names(look.patterns_given(style, parts))
        return paint_asset(loaded, look, stopwatch)


def paint_asset(
    loaded: LoadedAsset,
    look: Look,
    stopwatch: Stopwatch,
    *,
    models: Models | None = None,
    note_unmatched: bool = True,
    finest: LoadedAsset | None = None,
) -> Result:
    """Call this inside `running(stopwatch)`. `models` keeps what is loaded for the next asset.

    `finest` is the asset whose coarser level of detail this one is.
    """
    surface, parts, notes = division = loaded.divided(look)
    options, styles, paintings = _paint_parts(loaded, look, division, stopwatch, models or Models(), finest)
    painted_parts = list(zip(parts.values(), styles.values(), paintings, strict=True))
    tiles = paint_tiles(loaded, look, parts, styles, notes.append)
    baked = bake_with_effects(loaded, surface, painted_parts, options, stopwatch, tiles)
    unmatched = loaded.unmatched(look.patterns)
    baked.report.kept += [f"{pattern} (locked)" for pattern in dict.fromkeys(look.lock) if pattern not in unmatched]
    notes += [f"Nothing here matches {pattern!r}." for pattern in unmatched if note_unmatched]
    notes += dict.fromkeys(note for painting in paintings for note in painting.notes)
    views = paintings[0].views if len(paintings) == 1 else ()
    return _finish(loaded, baked, options, notes, look.files, views, stopwatch, partial(fitted_look, loaded, look))


def _paint_parts(
    loaded: LoadedAsset, look: Look, division: Division, progress: Progress, models: Models, finest: LoadedAsset | None
) -> tuple[Options, dict[str | None, Style], list[Painting]]:
    """The options as fitted to the asset, and each part's style and painting.

    Other threads analyse the pictures, and paint with a quick engine, while this one prepares the bake. A slow engine
    waits for that, so that it shows its progress and never works on an asset that is then refused.
    """
    surface, parts, notes = division
    references, engine = {key: picture.reference for key, picture in look.pictures.items()}, look.options.engine_name
    is_quick = engine in _QUICK_ENGINES
    if semantic := look.options.semantic:  # here, so that a download shows its progress and a failure comes early
        from ..layout.semantic.dinov2 import load_dinov2

        load_dinov2(look.options.semantic_model, progress)

    def analyse_strokes() -> None:
        if engine == "surface" and not semantic:  # --semantic takes strokes from the subject alone
            for style in styles.result().values():
                style.strokes.chains()

    def paint_all(report: Progress) -> list[Painting]:
        def paint_part(key: str | None, part: Surface, fitted: Options) -> Painting:
            own = replace(fitted, **look.part_settings.get(key or "", {}))
            return paint_surface(part, styles.result()[key], own, report, look.colour_choices(key), models)

        painter = level_painter(paint_part, look, finest, notes.append)
        return [painter(key, part, options) for key, part in parts.items()]

    progress("unwrap", 0.0)
    with (
        in_background(lambda: {key: Style.of(references[key]) for key in parts}) as styles,
        in_background(analyse_strokes),
    ):
        options = loaded.fitted_options(look.options, look.stroke_size_world, notes.append)
        with in_background(lambda: paint_all(silent) if is_quick else []) as paintings:
            if not options.voxels:
                loaded.frames(loaded.atlas(loaded.without(loaded.tiles(options), surface), options, progress))
            progress("analyse", 0.0)
            survey(loaded.surface)  # it draws the shadow maps
            if is_quick:
                progress("match" if semantic else "paint", 0.0)
    return options, styles.result(), paintings.result() if is_quick else paint_all(progress)


def paint_surface(
    surface: Surface,
    style: Style,
    options: Options,
    progress: Progress = silent,
    choices: ColourChoices = ColourChoices(),  # noqa: B008
    models: Models | None = None,
) -> Painting:
    """Layout, engine and paint effects."""
    engine, layout = engine_named(options.engine_name), None
    if engine.FOLLOWS_LAYOUT:
        progress("analyse", 0.0)
        layout = layout_of(surface, style, options, options.seed, choices, progress)
        style = layout.style or style
    job = Job(surface, style, layout, progress, models or Models(), choices.locks)
    return paint_with_effects(engine, job, options)._replace(notes=layout.notes if layout else ())


def bake_views(
    mesh: PathLike,
    views: PathLike,
    style: PathLike | Picture | None = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Bake a folder from `render_views`, painted in any tool. A `style` picture paints what no view shows.

    Without one, and unless the views were painted all over, only what was painted changes.
    """
    from ..engines.from_views import paint_from_views  # these are slow to import
    from ..views.changes import changes_in
    from ..views.projection import Projection

    settings, notes = Options(**options), list[str]()
    check_no_effects(settings, "bake_views")
    if settings.detail and style is None:
        raise Jigsaw3DError("--detail adds a picture's strokes; name the picture with --style")
    with running(stopwatch := Stopwatch(progress)):
        stopwatch("read", 0.0)
        folder, picture = read_folder(Path(views)), None if style is None else Picture.open(style)
        loaded = LoadedAsset(Path(mesh), replace(settings, up=folder.up))  # type: ignore[arg-type]
        if not np.allclose((surface := loaded.still()).box, folder.box, atol=0.01):
            raise Jigsaw3DError(f"{mesh}: is not the asset that {views} was rendered from: its proportions differ")
        settings = loaded.fitted_options(settings, note=notes.append)
        changes = None if picture or settings.refine else changes_in(surface, folder.views)
        if changes and not changes.all_over:
            stopwatch("bake", 0.0)
            overlay = Projection(surface, changes.views, blended=settings.blend == "seamless").at
            baked = loaded.retouched(changes.pieces, overlay, settings)
        else:
            stopwatch("unwrap", 0.0)
            loaded.atlas(surface, settings, stopwatch)
            paint = paint_from_views(
                surface, folder.views, Style.of(picture.reference) if picture else None, settings, stopwatch
            )
            baked = loaded.baked(surface, paint, settings, stopwatch)
        return _finish(
            loaded,
            baked,
            settings,
            notes,
            [*folder.sources, *(picture.sources if picture else ())],
            folder.views,
            stopwatch,
        )


def _finish(
    loaded: LoadedAsset,
    baked: Baked,
    options: Options,
    notes: list[str],
    inputs: list[Path],
    views: Sequence[PaintedView],
    stopwatch: Stopwatch,
    fit_look: Callable[[], Look] | None = None,
) -> Result:
    document, maps, report = baked
    document.sources += inputs
    if options.upright:
        turn_upright(document, loaded.up)
    stopwatch("encode", 1.0)
    report.notes, report.seconds = report.notes + notes, stopwatch.seconds
    return Result(report, maps, document, "y" if options.upright else loaded.up, list(views), fit_look)


def fitted_look(loaded: LoadedAsset, look: Look) -> Look:
    """With the stroke size and the colours that it gave this asset, so that other assets match."""
    colours = dict(look.recolourings)
    for key, picture in look.own_pictures.items():
        if fitted := recolouring_for(loaded.surface, Style.of(picture.reference), look.options.seed, colours.get(key)):
            colours[key] = fitted
    world = look.stroke_size_world or loaded.stroke_scale * loaded.surface.world_size
    return replace(look, stroke_size_world=world, recolourings=colours)
