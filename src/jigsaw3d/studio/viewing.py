"""Copies of assets and pictures that a browser can show offline. Downloads are never made from these."""

import base64
import io

import numpy as np
from PIL import Image

from ..api.upright import turn_upright
from ..asset.container import glb_bytes
from ..asset.document import Document
from ..asset.glossiness import forget_glossiness
from ..geometry.surface import Surface
from ..image.decoding import decode_texture
from ..image.png import encode_png
from ..views.preview import portrait

_THUMBNAIL_SIDE = 176


def viewer_glb(document: Document, up: str = "y") -> bytes:
    """Upright, and with a material for each primitive, named by its number, by which the page knows it."""
    forget_glossiness(shown := document.copy())  # which three.js cannot show
    materials = []
    for k, primitive in enumerate(shown.primitives()):
        material = shown.json["materials"][primitive["material"]] if "material" in primitive else {}
        materials.append(material | {"name": str(k)})
        primitive["material"] = k
        primitive.get("extensions", {}).pop("KHR_materials_variants", None)
    shown.json["materials"] = materials
    shown.json.get("extensions", {}).pop("KHR_materials_variants", None)
    shown.drop_extension("KHR_materials_variants")
    if not shown.all("scenes"):
        shown.add("scenes", {"nodes": shown.roots()})
    shown.json.update(scene=0, scenes=[shown.json["scenes"][shown.json.get("scene", 0)]])
    turn_upright(shown, up)
    _replace_ktx2(shown)
    return glb_bytes(shown)


def thumbnail(document: Document) -> str:
    """Without normal maps, which barely show at this size and would take most of the time."""
    for material in (document := document.copy()).all("materials"):
        material.pop("normalTexture", None)
    data = webp_bytes(portrait(Surface.of(document), _THUMBNAIL_SIDE))
    return f"data:image/webp;base64,{base64.b64encode(data).decode()}"


def webp_bytes(image: Image.Image) -> bytes:
    image.save(stream := io.BytesIO(), "WEBP", quality=88, method=1)
    return stream.getvalue()


def _replace_ktx2(document: Document) -> None:
    """The page has no decoder for it."""
    for texture in document.all("textures"):
        if basis := texture.get("extensions", {}).pop("KHR_texture_basisu", None):
            texture.setdefault("source", basis["source"])
    document.drop_extension("KHR_texture_basisu")
    for k, image in enumerate(document.all("images")):
        if image["mimeType"] == "image/ktx2":
            pixels = decode_texture(document.image_bytes(k), f"image {k}")
            grey = np.full((1, 1, 3), 200, np.uint8)
            document.views[image["bufferView"]] = encode_png(grey if pixels is None else pixels)
            image["mimeType"] = "image/png"
