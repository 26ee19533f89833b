"""Draws a posed pilot with OpenGL, which may be Mesa's software driver."""

import sys
from dataclasses import astuple
from functools import cache
from importlib.resources import files
from typing import Any

import cv2
import moderngl
import numpy as np

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, View
from cockpit_gaze.simulator import skin
from cockpit_gaze.simulator.eye import CORNEA_INDEX, Eye
from cockpit_gaze.simulator.heads import Heads
from cockpit_gaze.simulator.lighting import Lighting
from cockpit_gaze.simulator.pilot import Pilot
from cockpit_gaze.simulator.posing import Figure

MAX_LAMPS = 32
SUPERSAMPLING = 2
_STAGES = {"vert": "vertex_shader", "geom": "geometry_shader", "frag": "fragment_shader"}


@cache
def _context() -> moderngl.Context:
    """One for the process. With several, collecting one renderer would free its objects' numbers in another's."""
    backend: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
    try:
        context = moderngl.create_standalone_context(require=330, **backend)
    except Exception as error:  # moderngl raises nothing more particular
        raise GazeError(f"the simulator needs OpenGL 3.3 ({error}); on Debian, install libegl1 and libgl1") from error
    context.gc_mode = "auto"
    context.enable(moderngl.DEPTH_TEST)
    return context


class Renderer:
    def __init__(self, heads: Heads, faces: Array | None = None) -> None:
        """`faces` are the triangles to draw, if not the whole head's."""
        self._gl = _context()
        self._skin, self._strand, self._eye = (self._program(name) for name in ("skin", "strand", "eye"))
        self._faces = self._gl.buffer((heads.faces if faces is None else faces).astype(np.int32).tobytes())
        self._places = skin.unwrapped_mm(heads.average_mm) / skin.SPAN_MM + 0.5
        self._texture = self._gl.texture((skin.SIZE_PX, skin.SIZE_PX), 1)
        self._texture.repeat_x = self._texture.repeat_y = False
        self._painted: Pilot | None = None
        self._targets: dict[tuple[int, int], moderngl.Framebuffer] = {}

    def render(self, figure: Figure, lighting: Lighting, view: View, background: Array | float = 0.0) -> Array:
        """Linear radiance in the view's undistorted picture."""
        fine = view.zoomed(SUPERSAMPLING)
        if fine.size_px not in self._targets:
            colour = self._gl.renderbuffer(fine.size_px, 2, dtype="f4")
            self._targets[fine.size_px] = self._gl.framebuffer(colour, self._gl.depth_renderbuffer(fine.size_px))
        target = self._targets[fine.size_px]
        target.use()
        target.clear()
        self._set_scene(lighting, fine)
        self._draw_skin(figure, lighting, view)
        self._draw_strands(figure, view)
        for eye, contour in zip(figure.eyes, figure.landmarks_mm[:12].reshape(2, 6, 3), strict=True):
            self._draw_eye(figure, eye, contour, lighting, view)
        drawn = np.frombuffer(target.read(components=2, dtype="f4"), np.float32).reshape(*fine.size_px[::-1], 2)
        radiance, coverage = cv2.split(cv2.resize(drawn, view.size_px, interpolation=cv2.INTER_AREA))
        picture: Array = radiance + (1 - coverage) * background
        return picture

    def _program(self, name: str) -> Any:
        folder = files(__package__) / "shaders"
        head = f"#version 330\n#define MAX_LAMPS {MAX_LAMPS}\n#define CORNEA_INDEX {CORNEA_INDEX}\n"
        head += (folder / "scene.glsl").read_text("utf-8")
        sources = {stage: folder / f"{name}.{suffix}" for suffix, stage in _STAGES.items()}
        stages: dict[str, Any] = {
            stage: head + path.read_text("utf-8") for stage, path in sources.items() if path.is_file()
        }
        return self._gl.program(**stages)

    def _set_scene(self, lighting: Lighting, view: View) -> None:
        lamps = np.zeros((MAX_LAMPS, 4), np.float32)
        lamps[: len(lighting.strengths)] = np.c_[view.to_view_mm(lighting.lamps_mm), lighting.strengths]
        size = np.array(view.size_px)
        for program in (self._skin, self._strand, self._eye):
            program["lens"] = (*(2 * view.focal_px / size), *((2 * view.centre_px + 1) / size - 1))
            program["lamps"].write(lamps.tobytes())
            program["lamp_count"] = len(lighting.strengths)
            program["ambient"] = (*(view.view_from_rig @ lighting.ambient_gradient), lighting.ambient)

    def _draw_skin(self, figure: Figure, lighting: Lighting, view: View) -> None:
        pilot = figure.pilot
        if pilot is not self._painted:
            self._texture.write((pilot.skin.texture * 255).round().astype(np.uint8).tobytes())
            self._painted = pilot
        self._texture.use()
        self._skin["gloss"] = lighting.gloss, lighting.gloss_exponent
        normals = figure.normals @ view.view_from_rig.T
        table = np.c_[view.to_view_mm(figure.vertices_mm), normals, self._places, pilot.shading, pilot.clothes]
        layout = self._buffer(table), "3f 3f 2f 1f 1f", "position", "normal", "place", "shading", "clothes"
        self._gl.vertex_array(self._skin, [layout], self._faces).render()

    def _draw_strands(self, figure: Figure, view: View) -> None:
        ends = figure.strands.reshape(-1, 5)
        layout = self._buffer(np.c_[view.to_view_mm(ends[:, :3]), ends[:, 3:]]), "3f 1f 1f", "position", "width", "tone"
        self._gl.vertex_array(self._strand, [layout]).render(moderngl.LINES)

    def _draw_eye(self, figure: Figure, eye: Eye, contour_mm: Array, lighting: Lighting, view: View) -> None:
        rig_from_head, colours = figure.pose.head.rotation(), astuple(figure.pilot.eye_colours)
        lid_height_mm = ((contour_mm - eye.centre_mm) @ rig_from_head[:, 1])[1:3].mean() + 0.5
        uniforms: dict[str, Any] = {
            "centre": view.to_view_mm(eye.centre_mm),
            "eye_from_view": (view.view_from_rig @ eye.rig_from_eye).ravel(),  # OpenGL reads it transposed
            "ball": (*astuple(eye.ball), eye.pupil_radius_mm),
            "depths": (eye.ball.iris_depth_mm, eye.ball.cornea_depth_mm),
            "tones": colours[:3],
            "iris": colours[3:],
            "head_right": view.view_from_rig @ rig_from_head[:, 0],
            "head_up": view.view_from_rig @ rig_from_head[:, 1],
            "lid": (lid_height_mm, lighting.lid_shadow, lighting.lid_shadow_mm, lighting.socket_light),
            "glints": (lighting.glint_radius_rad, lighting.glint_brightness, lighting.room_reflection),
        }
        for name, value in uniforms.items():
            self._eye[name] = tuple(value)
        self._gl.vertex_array(self._eye, []).render(moderngl.TRIANGLE_STRIP, vertices=4)

    def _buffer(self, table: Array) -> moderngl.Buffer:
        return self._gl.buffer(table.astype(np.float32).tobytes())
