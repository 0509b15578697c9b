"""Draw the sheets of results in docs/images, with the preview's renderer and no retouching.

    python tools/make_gallery.py CORPUS [NAME ...]

CORPUS holds the public meshes and pictures that the pages credit.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

import jigsaw3d
from jigsaw3d.asset.container import glb_bytes
from jigsaw3d.asset.storage import load_document
from jigsaw3d.geometry.surface import Surface
from jigsaw3d.views.preview_renderer import PreviewRenderer


class Tile(NamedTuple):
    mesh: str
    picture: str | None
    """None shows the asset unpainted. `CONCEPT` is a render of the coloured asset."""
    pose: tuple[float, float]
    options: dict[str, Any] | None = None
    bare: bool = False
    """Whether its materials are removed first."""


INN, KNIGHT, TRUCK, BUST, SOFA = "inn.glb", "knight.glb", "truck/truck.glb", "demosthenes_bust.obj", "sofa/sofa.gltf"
STARRY, WAVE, PIXEL_ART = "styles/starry_night.jpg", "styles/great_wave.jpg", "styles/pixel_art_village.jpg"
CONCEPT, CONCEPT_POSE = "concept", (-35, 20)
SPRITE = {"keep_colour": 0.8, "shading": "painted"}
REMBRANDT = Tile(BUST, "styles/rembrandt_self_portrait.jpg", (0, 0), {"shading": "painted", "light": "290,30"})
PRINT = Tile(TRUCK, WAVE, (35, 18), {"shading": "toon", "outline": 1, "seed": 1})
ETCHING = Tile("koala.obj", "styles/piranesi_prison.jpg", (50, 8), {"shading": "toon", "outline": 1})
VOXELS = Tile(KNIGHT, PIXEL_ART, (25, 12), SPRITE | {"voxels": 64, "outline": 0.6})
GALLERY = [
    Tile(INN, "styles/van_gogh_sunflowers.jpg", (30, 15)),
    Tile("spot.obj", STARRY, (130, 12)),
    Tile("../kit/building_home_A_red.gltf", CONCEPT, (30, 18), {"semantic": True}, bare=True),
    REMBRANDT,
    PRINT,
    VOXELS,
]
PROP = [Tile(SOFA, picture, (25, 15)) for picture in (None, WAVE, STARRY, "styles/kandinsky_composition_vii.jpg")]
COLOURS = [None, {"keep_colour": 1}, {"pins": ["#60281d=#c8a028"]}]
EFFECTS = [
    REMBRANDT,
    PRINT,
    Tile(KNIGHT, PIXEL_ART, (15, 8), SPRITE | {"pixels": 64, "outline": 1.5}),
    ETCHING,
    Tile(INN, PIXEL_ART, (30, 15), {"shading": "painted", "pixels": 96}),
    VOXELS,
]
SEMANTIC = [
    Tile(KNIGHT, None, CONCEPT_POSE),
    Tile(KNIGHT, None, (30, 15), bare=True),
    *(Tile(KNIGHT, CONCEPT, pose, {"semantic": True}, bare=True) for pose in ((30, 15), (200, 15))),
]
SHEETS = {  # the tiles, how many to a row, and their side
    "gallery": ([*(tile._replace(picture=None) for tile in GALLERY), *GALLERY], 6, 340),
    "prop": (PROP, 4, 380),
    "toon": ([own for tile in (PRINT, ETCHING) for own in (tile._replace(picture=None), tile)], 4, 380),
    "colours": ([Tile(INN, None, (30, 15)), *(Tile(INN, STARRY, (30, 15), own) for own in COLOURS)], 4, 380),
    "semantic": (SEMANTIC, 4, 380),
    "effects": (EFFECTS, 3, 440),
}


def draw(tile: Tile, corpus: Path, side: int) -> Image.Image:
    document = load_document(corpus / "meshes" / tile.mesh)
    if tile.bare:
        for primitive in document.primitives():
            del primitive["material"]
    if tile.picture:
        is_render = tile.picture == CONCEPT
        picture = (
            draw(Tile(tile.mesh, None, CONCEPT_POSE), corpus, 768) if is_render else Image.open(corpus / tile.picture)
        )
        with tempfile.TemporaryDirectory() as folder:
            picture.save(style := Path(folder, "picture.png"))
            (mesh := Path(folder, "asset.glb")).write_bytes(glb_bytes(document))
            document = jigsaw3d.stylize(mesh, style, **tile.options or {}).document
    renderer = PreviewRenderer(Surface.of(document))
    (camera,) = renderer.fit_cameras([tile.pose])
    image = renderer.render(replace(camera, span=1.06 * camera.span), 2 * side).reduce(2)
    if tile.picture:
        picture.thumbnail((76, 76))
        image.paste(picture, (6, 6))
    return image


def main() -> None:
    for name in sys.argv[2:] or SHEETS:
        tiles, columns, side = SHEETS[name]
        sheet = Image.new("RGB", (columns * side, len(tiles) // columns * side))
        for k, tile in enumerate(tiles):
            sheet.paste(draw(tile, Path(sys.argv[1]), side), (k % columns * side, k // columns * side))
        sheet.save(Path(__file__).parents[1] / f"docs/images/{name}.jpg", quality=82, optimize=True)


if __name__ == "__main__":
    main()
