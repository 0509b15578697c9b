"""The flags that choose a part of the picture."""

import argparse
from pathlib import Path


def add_picture_flags(parser: argparse.ArgumentParser) -> None:
    """Sets `args.crop` and `args.mask`, as `Picture.open` takes them."""
    parser.add_argument(
        "--crop", metavar="X,Y,W,H", type=parse_crop, help="use only this box of the picture, in pixels"
    )
    parser.add_argument("--mask", metavar="FILE", type=Path, help="use the picture only where this image is white")


def parse_crop(text: str) -> tuple[int, int, int, int]:
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"give X,Y,W,H in whole pixels, such as 0,0,400,300, not {text!r}") from None
    return x, y, width, height
