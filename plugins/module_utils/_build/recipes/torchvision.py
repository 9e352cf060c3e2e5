"""torchvision, for a PyTorch that it has no wheel for."""

from __future__ import annotations

from .. import wheels
from ..context import BuildContext
from ..recipe import FOR_EXTENSIONS, Recipe


def build(context: BuildContext) -> None:
    unwanted = {f"TORCHVISION_USE_{name}": "0" for name in ("WEBP", "NVJPEG", "FFMPEG", "VIDEO_CODEC")}
    settings = {"BUILD_VERSION": context.package.version, "FORCE_CUDA": str(int("cuda" in context.package.options))}
    wheels.build(context, context.unpack(), {**settings, "CFLAGS": "-g0", **unwanted})


RECIPES = {
    "torchvision": Recipe(
        build,
        revision=2,
        build_megabytes=500,
        installed_megabytes=20,
        tools=FOR_EXTENSIONS,
        runtime=("image-libraries",),
    ),
}
