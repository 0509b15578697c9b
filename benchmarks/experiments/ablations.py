"""The paper's Figures 5, 13 and 14: short runs of equal length from one model that never saw a jigsaw."""

from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path

import measures as m
import numpy as np

from jigsaw3d.training.loop import train
from jigsaw3d.training.settings import Recipe

PATCHES = (8, 16, 32)  # of 128 px, as the paper's 32, 64 and 128 are of 512
MASK_RATIOS = (0.0, 0.25, 0.5, 0.75)
GUIDANCE = 1.5


def main():
    parser = m.parser_for(__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("start", help="the model that every run starts from")
    parser.add_argument("folder", type=Path, help="for the runs, which resume")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--figures", type=int, nargs="+", default=[5, 13, 14])
    args = parser.parse_args()
    recipe = Recipe(model=args.start, steps=args.steps, warmup=10, cooldown=args.steps // 2, learning_rate=1e-3)
    recipe = replace(recipe, optimiser="muon", precision="bf16", recolour=0.8)

    @cache
    def painter(seed, **changes):
        name = "-".join(f"{key}={value}" for key, value in {"seed": seed, **changes}.items())
        return m.painter_of(train(args.dataset, args.folder / name, replace(recipe, seed=seed, **changes)))

    @cache
    def scores(paint, seed, **options):
        """Palette distance, Gram distance over a flat fill's, leakage and disagreement: means over the pictures."""
        found = []
        for number, (picture, mesh) in enumerate(zip(args.pictures, cycle(args.meshes))):
            views = paint(mesh, picture, quality="fast", guidance=GUIDANCE, seed=100 * seed + number, **options)
            shape = m.shape_of(mesh)
            found.append(
                [
                    m.palette_distance(views[shape.mask], picture),
                    m.gram_to(picture, views, shape.mask, args.vgg) / m.flat_gram(mesh, picture, args.vgg),
                    m.layout_correlation(views, shape.mask, picture),
                    m.overlap_difference(views, shape)[0],
                ]
            )
        return np.mean(found, axis=0)

    def row(label, results):
        print(f"| {label} | {' | '.join(map(m.spread, np.transpose(results)))} |", flush=True)

    print(f"VGG-19: {args.vgg}\n| | palette | Gram / flat fill | leakage | overlap |")
    if 5 in args.figures:
        for trained, shuffled in ((False, False), (True, False), (True, True), (False, True)):
            changes, options = ({} if on else {"jigsaw": False} for on in (trained, shuffled))
            results = [scores(painter(seed, **changes), seed, **options) for seed in range(args.seeds)]
            row(f"Figure 5: jigsaw in training {trained}, at inference {shuffled}", results)
    if 13 in args.figures:
        for ratio in MASK_RATIOS:
            row(f"Figure 13: mask ratio {ratio}", [scores(painter(0, min_mask_ratio=ratio, mask_ratio=ratio), 0)])
    if 14 in args.figures:
        for trained in PATCHES:
            paint = painter(0) if trained == 16 else painter(0, patch_size=trained)
            for patch in PATCHES:
                options = {} if patch == 32 else {"patch_size": patch}
                row(f"Figure 14: {trained} px in training, {patch} px at inference", [scores(paint, 0, **options)])


if __name__ == "__main__":
    main()
