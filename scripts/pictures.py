"""Make the docs' screenshots, from the installed zip in the real Blender."""

import argparse
import sys
import tempfile
from pathlib import Path

import environments

_VIEWPORT = 0, 28, 1322, 902
_SCENARIOS = (
    "reference_pages.py",
    "job_pages.py",
    "joints_page.py",
    "lightmap_page.py",
    "journey_page.py",
)


def main(scenarios: list[str]) -> None:
    """Play the scenarios, and save each screenshot, cropped to the viewport, in docs/images."""
    from PIL import Image

    from support.installed import Installation, build_for_blender

    results = {}
    with tempfile.TemporaryDirectory() as name:
        blender = Installation(Path(name), build_for_blender(Path(name)))
        blender.run("--command", "hitscan", "--compile")  # so no screenshot shows compiling
        for scenario in scenarios:
            results |= blender.play(environments.ROOT / "scripts" / "screenshots" / scenario)
    for name, picture in results.items():
        if isinstance(picture, Image.Image):
            path = environments.ROOT / "docs" / "images" / f"{name}.webp"
            picture.crop(_VIEWPORT).save(path, quality=82, method=6)
            print(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_SCENARIOS, default=_SCENARIOS)
    parser.add_argument("--ready", action="store_true", help=argparse.SUPPRESS)
    if (options := parser.parse_args()).ready:
        main(options.only)
    else:
        python = environments.ensure_environment("core")
        sys.exit(environments.run(python, __file__, "--ready", *sys.argv[1:]))
