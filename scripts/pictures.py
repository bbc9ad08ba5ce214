"""Make the docs' screenshots, from the installed zip in the real Blender."""

import sys
import tempfile
from pathlib import Path

import environments

_VIEWPORT = 0, 28, 1322, 902


def main() -> None:
    """Play the scenario, and keep the viewport of each screenshot."""
    from PIL import Image

    import build
    from installed import Installation

    with tempfile.TemporaryDirectory() as name:
        archive = build.build(build.this_platform(), Path(name))
        seen = Installation(Path(name), archive).play(Path(__file__).with_name("picture_scenes.py"))
    for name, picture in seen.items():
        if isinstance(picture, Image.Image):
            path = environments.ROOT / "docs" / "images" / f"{name}.webp"
            picture.crop(_VIEWPORT).save(path, quality=88, method=6)
            print(path)


if __name__ == "__main__":
    if "--ready" in sys.argv:
        main()
    else:
        sys.exit(environments.run(environments.environment("core"), __file__, "--ready"))
