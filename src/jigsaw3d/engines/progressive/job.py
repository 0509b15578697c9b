"""A whole run: read the cache, train the missing LoRAs, and paint the missing views."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...core.arrays import Array
from ...core.progress import Progress
from ...geometry.surface import Surface
from ...style.reference import Reference
from ...views.rendering import PaintedView, Render, render
from ...views.rigs import cameras_for, outward_from_the_front
from ..diffusion.schedule import trailing
from .cache import Cache, digest, fingerprint
from .estimate import CONTROLLED_PASS, estimate, seconds_per_pass
from .guidance import guidance_terms, predictor
from .loading import Models
from .loop import Painter, paint_sequentially
from .lora_files import Lora
from .options import ProgressiveOptions
from .recipes import Recipe
from .repaint import Plan, Predictor
from .training import Trainer, style_image

_STEPS = {"full": 30, "fast": 15}
_VIEW_OPTIONS = (
    "seed",
    "prompt",
    "guidance",
    "style_guidance",
    "content_guidance",
    "control_scale",
    "histogram",
    "flow",
)
"""The options that change the views, besides those in the recipe, the plan and the models."""

_log = logging.getLogger("jigsaw3d")


def run(
    surface: Surface, reference: Reference, options: ProgressiveOptions, progress: Progress, models: Models
) -> list[PaintedView]:
    cache, recipe = Cache(options.cache), Recipe.of(options)
    steps = options.steps or _STEPS[options.quality]
    free_steps = -(-steps // 6) if options.free_steps is None else options.free_steps
    plan = Plan(trailing(models.base.noise_levels(), steps), free_steps)
    progress("render", 0.0)
    cameras = outward_from_the_front(cameras_for(surface, options.views or "16"))
    renders = render(surface, cameras, models.size)

    key_of = partial(digest, fingerprint(models.base.sources), models.size, replace(recipe, per_view=False))
    picture = style_image(reference)
    style_key = key_of("style", picture)
    view_options = [getattr(options, name) for name in _VIEW_OPTIONS]
    settings: tuple = view_options, steps, free_steps, recipe, fingerprint(models.sources)
    settings += ("content LoRA",) if models.content else ()  # one file may be given for the style or for the content
    shaded = {seen: seen.shaded for seen in renders}
    run_key = digest(style_key, settings, cameras, *shaded.values(), surface.positions, surface.faces)
    finished = cache.views(run_key, cameras, models.size)
    if finished:
        _log.warning("%d of %d views are from an earlier run, in %s", len(finished), len(cameras), cache.folder)
    if len(finished) == len(cameras):
        return finished

    with models.hardware.running():
        networks, remaining = models.networks(progress), renders[len(finished) :]
        style = models.style or cache.lora(style_key, models.layers)
        view_keys = {seen: key_of("content", shaded[seen]) for seen in remaining if recipe.per_view}
        untrained = sum(not cache.lora_path(key).exists() for key in set(view_keys.values()))
        passes_per_step = CONTROLLED_PASS * (2 if options.guidance > 1 else 1) + 2 * len(guidance_terms(options))
        passes = passes_per_step * sum(plan.passes(inpainting=seen is not renders[0]) for seen in remaining)
        lora_steps = (0 if style else recipe.style_steps) + recipe.view_steps * untrained
        _log.warning(estimate(lora_steps, len(remaining), passes, seconds_per_pass(networks, models.size)))

        def trained(key: str, stage: str, train: Callable[[Trainer, Array], Lora], image: Array) -> Lora:
            lora = train(Trainer(networks, recipe, models.size, partial(progress, stage)), image)
            cache.save_lora(key, lora)
            return lora

        if not style:
            style = trained(style_key, "learning the style", Trainer.style, picture)
            _log.warning("the style's LoRA is kept in %s", cache.lora_path(style_key))

        def set_up(seen: Render) -> Predictor:
            content = models.content
            if key := view_keys.get(seen):
                content = cache.lora(key, models.layers) or trained(
                    key, "learning a view", Trainer.content, shaded[seen]
                )
            return predictor(networks, seen, style, content, options)

        painter = Painter(networks.autoencoder, set_up, plan, models.segmenter)
        return paint_sequentially(
            surface, renders, finished, painter, options, partial(cache.save_view, run_key), progress
        )
