"""Takes screenshots of an export in the real Godot, and in three.js in headless Chromium.

Each picture is linear RGB of shape (h, w, 3), bottom row first, with the exposure divided out.
"""

import contextlib
import http.server
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import urllib.parse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_HERE = Path(__file__).resolve().parent
THREE = _HERE.parents[1] / ".envs/readers/node_modules/three"
GODOT_RENDERERS = {"forward_plus": "vulkan", "gl_compatibility": "opengl3"}
"""The driver for each of Godot's rendering methods."""

_SECONDS = 600
_Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_COMPLAINT = re.compile(r"^(?:SCRIPT ERROR|ERROR|WARNING): (?!.*V-Sync).*", re.MULTILINE)
_CHROMIUM_FLAGS = (
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
)


class CameraShot(NamedTuple):
    """One view to draw, in Blender's axes and in metres."""

    matrix: Any
    """The camera's 4x4 position and rotation."""
    fov: float = 50
    """The vertical field of view in degrees."""
    exposure: float = 1
    ball: Sequence[float] | None = None
    """Where to put a white, matt ball of radius 0.2 m, which the probes light, or None."""
    near: float = 0.05
    far: float = 1000


def _job(file: str, shots: Sequence[CameraShot], size: tuple[int, int]) -> str:
    """Return the JSON that tells either engine what to draw."""
    entries = [
        each._asdict()
        | {
            "matrix": (_Y_UP @ np.array(each.matrix)).T.ravel().tolist(),
            "ball": each.ball and (_Y_UP[:3, :3] @ each.ball).tolist(),
        }
        for each in shots
    ]
    return json.dumps({"file": file, "width": size[0], "height": size[1], "shots": entries})


def _linear(content: bytes, size: tuple[int, int], shot: CameraShot) -> Any:
    srgb = np.frombuffer(content, np.uint8).reshape(size[1], size[0], -1)[..., :3] / 255
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4) / shot.exposure


@contextlib.contextmanager
def _running(command: Sequence[str | Path], **options: Any) -> Iterator[Any]:
    """Run a program during the block, and then end it with all that it has started."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def godot_screenshots(
    program: str,
    project: Path,
    scene: Path,
    shots: Sequence[CameraShot],
    size: tuple[int, int],
    method: str,
) -> list[Any]:
    """Return Godot's pictures of a scene in an imported project. An error or a warning raises."""
    shutil.copy(_HERE / "godot_screenshot.gd", project)
    path = f"res://{scene.resolve().relative_to(project.resolve()).as_posix()}"
    (project / "shots.json").write_text(_job(path, shots, size))
    command = [*(() if os.environ.get("DISPLAY") else ("xvfb-run", "-a")), program]
    command += ["--rendering-method", method, "--rendering-driver", GODOT_RENDERERS[method]]
    command += ["--path", str(project), "--audio-driver", "Dummy", "--resolution", "64x64"]
    command += ["--fixed-fps", "1"]  # a probe's light fades in over a fraction of a second
    command += ["--quit-after", str(10 * len(shots) + 10), "--script", "res://godot_screenshot.gd"]
    with _running(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        output = process.communicate(timeout=_SECONDS)[0]
    if process.returncode or _COMPLAINT.search(output):
        raise RuntimeError(f"Godot could not draw {scene.name}:\n{output[-4000:]}")
    files = (project / f"shot{number}.rgb" for number in range(len(shots)))
    return [_linear(e.read_bytes(), size, shot)[::-1] for e, shot in zip(files, shots, strict=True)]


def chromium_program() -> str | None:
    """Return the program that the variable CHROMIUM names, or Debian's, if three.js is here."""
    return shutil.which(os.environ.get("CHROMIUM", "chromium")) if THREE.exists() else None


def three_screenshots(
    lightmap: Path, shots: Sequence[CameraShot], size: tuple[int, int]
) -> tuple[list[Any], dict[str, Any]]:
    """Return the pictures that three.js draws of a lightmap's JSON file, and its `info.memory`.

    The files are served on this machine's loopback address for as long as that takes.
    """
    pages = {
        "/": ("text/html", (_HERE / "three_screenshot.html").read_bytes()),
        "/shots.json": ("application/json", _job(lightmap.name, shots, size).encode()),
    }
    roots, posted, done = {"three": THREE, "export": lightmap.parent}, [], threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            top, _, rest = urllib.parse.unquote(self.path)[1:].partition("/")
            page = pages.get(self.path)
            if (
                top in roots
                and ".." not in rest.split("/")
                and (roots[top] / f"./{rest}").is_file()
            ):
                page = "text/javascript", (roots[top] / f"./{rest}").read_bytes()
            self.send_response(200 if page else 404)
            self.send_header("Content-Type", page[0] if page else "text/plain")
            self.end_headers()
            self.wfile.write(page[1] if page else b"")

        def do_POST(self) -> None:
            posted.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()
            if self.path == "/done":
                done.set()

        def log_message(self, *_arguments: Any, **_options: Any) -> None:
            pass

    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [chromium_program() or "chromium", *_CHROMIUM_FLAGS, f"--user-data-dir={profile}"]
        command.append(f"http://127.0.0.1:{server.server_port}/")
        with _running(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            for _ in range(_SECONDS):
                if done.wait(1) or process.poll() is not None:
                    break
        server.shutdown()
    result = json.loads(posted.pop()) if done.is_set() else {"errors": ["Chromium gave no answer"]}
    if result["errors"]:
        raise RuntimeError(f"three.js could not draw {lightmap.name}: {result['errors']}")
    return [_linear(e, size, shot) for e, shot in zip(posted, shots, strict=True)], result
