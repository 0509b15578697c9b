"""Train the head of head_model.py on the tokens of head_tokens.py, and compare it with the untrained matching."""

import argparse
import pickle
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import measures as m
import numpy as np
import torch
from accelerate import Accelerator
from head_model import Head, Problem
from head_tokens import GRID, Tokens, split_of

from jigsaw3d.core.arrays import f32
from jigsaw3d.core.clusters import squared_distances
from jigsaw3d.core.colour import FROM_OPPONENT
from jigsaw3d.layout.semantic.attention import reference_attention
from jigsaw3d.training.loop import Learner, learning_rate
from jigsaw3d.training.settings import Recipe

RUNS = {  # name -> the references in training, whether multi-view attention is on, and the references at inference
    "whole": ("whole", True, ["whole"]),
    "jigsaw": ("jigsaw", True, ["whole", "jigsaw"]),
    "no-multi-view": ("jigsaw", False, ["whole"]),
    "copy": ("whole", True, ["whole"]),
}
MIN_SHARE = 0.01  # of a reference, for a colour to be among its own
MAX_COLOUR_DISTANCE, MIN_SHARED_AREA = 6.0, 0.8  # for another asset of the pack to count as related
TEMPERATURES, AREA_POWERS, RADII = (0.04, 0.02, 0.08), (0.2, 0.35, 0.5, 0.7, 0.85, 1.0), (0.0, 0.04, 0.07)
RAW_AREA_POWER = 0.35
ASSETS_A_PICTURE = 4
RECIPE = Recipe(accumulate=4, learning_rate=2e-3, warmup=20)


def problem_of(asset, other, kind, number):
    """The truth is each of the asset's colours, moved to the nearest that the whole reference shows."""
    views, reference = Tokens(*asset["views"]), Tokens(*other[kind][number])
    shown = shown_colours(other, number)
    nearest = squared_distances(asset["palette"], other["palette"][shown]).argmin(axis=1)
    truth = views.colours @ np.eye(shown.sum(), dtype=np.float32)[nearest]
    values = reference.colours[:, shown] + np.float32(1e-4)
    return Problem(f32(views.features), views.places, asset["geometry"], f32(reference.features), values, truth)


def shown_colours(asset, number):  # -> (K,) bool
    area = Tokens(*asset["whole"][number]).colours.sum(axis=0)
    return area >= MIN_SHARE * area.sum()


def related_to(asset, assets):
    """The other assets of its pack that have most of its colours, and at least three."""
    area = Tokens(*asset["views"]).colours.sum(axis=0)
    for other in assets:
        if other is not asset and pack_of(other) == pack_of(asset):
            distances = squared_distances(asset["palette"], other["palette"][shown_colours(other, 0)])
            shared = distances.min(axis=1) < MAX_COLOUR_DISTANCE**2
            if shared.sum() >= 3 and area[shared].sum() >= MIN_SHARED_AREA * area.sum():
                yield other


def pack_of(asset):
    return Path(asset["source"]).parts[0]


def copying(problem, reference):
    """The positive control for leakage: the truth is the reference's colour at the same place in the image."""
    image = np.zeros((GRID**2, problem.values.shape[1]), np.float32)
    image[reference.places] = problem.values
    return problem._replace(truth=image[problem.places % GRID**2] + np.float32(1e-6))


def tensors(problem):
    return Problem(*map(torch.from_numpy, problem))


def trained(name, assets, recipe, folder):
    kind, multi_view, _ = RUNS[name]
    torch.manual_seed(recipe.seed)
    head, path = Head(multi_view), folder / f"{name}-{recipe.seed}-{recipe.steps}.pt"
    if not path.exists():
        start, rng = time.process_time(), np.random.default_rng(recipe.seed)
        learner = Learner(Accelerator(cpu=True), head, recipe.optimiser)
        for step in range(recipe.steps):
            batches = []
            for asset in rng.choice(assets, recipe.accumulate):
                number = rng.integers(len(asset[kind]))
                problem = problem_of(asset, asset, kind, number)
                batches.append(tensors(copying(problem, Tokens(*asset[kind][number])) if name == "copy" else problem))
            learner.step(batches, learning_rate(recipe, step, recipe.steps))
        torch.save(head.state_dict(), path)
        print(f"Trained {path.name} in {time.process_time() - start:.0f} CPU seconds")
    head.load_state_dict(torch.load(path))
    return torch.no_grad()(lambda problem: head.eval().votes(tensors(problem)).numpy())


def untrained(temperature):
    def votes(problem):
        shares = problem.values / problem.values.sum(axis=1, keepdims=True)
        return reference_attention(problem.queries, problem.keys, shares, temperature)

    return votes


def pasted(problem):
    """The picture itself, in place: the most leakage that tokens can show."""
    return problem.values[problem.places % GRID**2]


def commonest(problem):
    area = problem.values.sum(axis=0)
    return np.tile(f32(area == area.max()), (len(problem.queries), 1))


def pooled(problem, votes, radius):
    """Each token's votes, with those of the tokens near it in space, in any view."""
    points = problem.geometry[:, :3]
    return np.exp(-squared_distances(points, points) / (2 * radius**2)) @ votes if radius else votes


def labels_of(problem, votes, power):  # -> (N,)
    return (votes / problem.values.sum(axis=0) ** power).argmax(axis=1)


def overlap(problem, labels):
    """The share of the views' pixels with the right colour, and the mean intersection over union of the colours."""
    confusion = problem.truth.T @ np.eye(problem.truth.shape[1])[labels]
    right, wanted = confusion.diagonal(), confusion.sum(axis=1)
    union = wanted + confusion.sum(axis=0) - right
    return right.sum() / wanted.sum(), np.mean(right[wanted > 0] / union[wanted > 0])


def tuned(methods, problems):
    """The method, the radius of pooling and the power of the area with the best mean IoU."""
    scores = {}
    for method, problem in product(methods, problems):
        votes = method(problem)
        for radius in RADII:
            near = pooled(problem, votes, radius)
            for power in AREA_POWERS:
                key = method, radius, power
                scores[key] = scores.get(key, 0) + overlap(problem, labels_of(problem, near, power))[1]
    return max(scores, key=scores.get)


def picture_scores(method, asset, picture, kind, meshes):
    """Palette distance, leakage, then the distance where views overlap and that of random points, with no pooling."""
    problem, shape = problem_of(asset, picture, kind, 0), m.shape_of(meshes / asset["source"])
    palette = picture["palette"][shown_colours(picture, 0)] @ FROM_OPPONENT.T
    colours = np.full((6 * GRID**2, 3), np.nan, np.float32)
    colours[problem.places] = palette[labels_of(problem, method(problem), RAW_AREA_POWER)]
    views = colours.reshape(6, GRID, GRID, 3).repeat(m.SIZE // GRID, 1).repeat(m.SIZE // GRID, 2)
    shape, path = shape._replace(mask=shape.mask & np.isfinite(views[..., 0])), Path(picture["source"])
    views = np.nan_to_num(views)
    leakage = m.layout_correlation(views, shape.mask, path)
    return m.palette_distance(views[shape.mask], path), leakage, *m.overlap_difference(views, shape)


def with_error(values, digits=3):
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.{digits}f}"


def print_asset_table(methods, validation, pairs):
    """Accuracy, IoU and its gain over the first row's, for each kind of pair; below each row, the gain by pack."""
    print("| | same: accuracy | IoU | gain | related: accuracy | IoU | gain |")
    first = {}
    for (name, kind), candidates in methods.items():
        method, radius, power = tuned(candidates, [problem_of(asset, asset, kind, 0) for asset in validation])
        cells, notes = [], [f"candidate {candidates.index(method)}, radius {radius}, power {power}"]
        for relation, members in pairs.items():
            problems = (problem_of(asset, other, kind, 0) for asset, other in members)
            right, iou = np.transpose([overlap(p, labels_of(p, pooled(p, method(p), radius), power)) for p in problems])
            gain, packs = iou - first.setdefault(relation, iou), np.array([pack_of(asset) for asset, _ in members])
            cells += [f"{right.mean():.3f}", f"{iou.mean():.3f}", with_error(gain)]
            notes += [f"{relation} {pack} {gain[packs == pack].mean():+.3f}" for pack in np.unique(packs)]
        print(f"| {name}, {kind} at inference | {' | '.join(cells)} |\n  {'; '.join(notes)}", flush=True)


def print_picture_table(methods, painted, meshes):
    """Means ± standard errors over the pictures, each of which is on several assets."""
    print("| | palette | leakage | overlap / random points |")
    for (name, kind), (method, *_) in methods.items():
        found = [[picture_scores(method, asset, picture, kind, meshes) for asset in own] for picture, own in painted]
        palette, leakage, same, random = np.mean(found, axis=1).T
        cells = with_error(palette, 1), with_error(leakage, 2), with_error(same / random, 2)
        print(f"| {name}, {kind} at inference | {' | '.join(cells)} |\n  leakage {leakage.round(2)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assets", type=Path)
    parser.add_argument("cache", type=Path, help="from head_tokens.py; the trained heads are kept there too")
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    assets = [asset for path in sorted(args.cache.glob("*.pack")) for asset in pickle.loads(path.read_bytes())]
    pictures = pickle.loads((args.cache / "pictures").read_bytes())
    splits = {name: [a for a in assets if split_of(pack_of(a)) == name] for name in ("training", "validation", "test")}
    unseen, rng = splits["test"], np.random.default_rng(0)
    pairs = {
        "same": [(asset, asset) for asset in unseen],
        "related": [(asset, rng.choice(others)) for asset in unseen if (others := list(related_to(asset, unseen)))],
    }
    chosen = rng.choice(unseen, (ASSETS_A_PICTURE, len(pictures)), replace=False)
    print({name: len(members) for name, members in (splits | pairs).items()})
    methods = {("untrained", "whole"): [untrained(temperature) for temperature in TEMPERATURES]}
    for name, (_, _, kinds) in RUNS.items():
        steps = args.steps // 2 if name == "copy" else args.steps
        recipe = replace(RECIPE, seed=args.seed, steps=steps, cooldown=steps // 2)
        head = trained(name, splits["training"], recipe, args.cache)
        methods |= {(name, kind): [head] for kind in kinds}
    painted = list(zip(pictures, chosen.T, strict=True))
    print_picture_table(methods | {("pasted", "whole"): [pasted]}, painted, args.assets)
    print_asset_table(methods | {("commonest colour", "whole"): [commonest]}, splits["validation"], pairs)


if __name__ == "__main__":
    main()
