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
from cockpit_gaze.simulator.optics import LENS_INDEX, Lens
from cockpit_gaze.simulator.posing import PosedPilot

MAX_LAMPS = 32
SHADOW_PX, SHADOW_MM = 512, 240.0
SOCKET_MM = 24.0
GLARE = 8.0  # a lens mirrors a lamp as a larger, brighter spot than the cornea does
_STAGES = {"vert": "vertex_shader", "geom": "geometry_shader", "frag": "fragment_shader"}

Uniforms = dict[str, Any]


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
    context.blend_func = moderngl.ONE, moderngl.SRC_ALPHA
    return context


class Renderer:
    def __init__(self, heads: Heads, faces: Array | None = None) -> None:
        """`faces` are the triangles to draw, if not the whole head's."""
        self._gl = gl = _context()
        self._faces = gl.buffer((heads.faces if faces is None else faces).astype(np.int32).tobytes())
        self._places = skin.unwrapped_mm(heads.average_mm) / skin.SPAN_MM + 0.5
        self._depths = gl.depth_texture((SHADOW_PX, SHADOW_PX))
        self._depths.compare_func, self._depths.repeat_x, self._depths.repeat_y = "", False, False
        self._depths.filter = moderngl.NEAREST, moderngl.NEAREST
        self._shadows = gl.framebuffer(depth_attachment=self._depths)
        self._targets: dict[tuple[int, int], moderngl.Framebuffer] = {}
        self._staged: tuple[PosedPilot, Lighting] | None = None
        self._textures: list[moderngl.Texture] = []
        self._skin: tuple[Any, ...] = ()
        self._strands: tuple[Any, ...] = ()

    def render(self, figure: PosedPilot, lighting: Lighting, view: View, background: Array | float = 0.0) -> Array:
        """Linear radiance in the view's undistorted picture."""
        self._stage(figure, lighting)
        fine = view.zoomed(2)  # the first mipmap averages it down again
        if fine.size_px not in self._targets:
            colour = self._gl.texture(fine.size_px, 2, dtype="f4")
            colour.build_mipmaps(max_level=1)  # a driver may move the texture when it first does so
            self._targets[fine.size_px] = self._gl.framebuffer(colour, self._gl.depth_renderbuffer(fine.size_px))
        for unit, texture in enumerate((self._depths, *self._textures)):
            texture.use(unit)
        lenses = [eye.lens for eye in figure.eyes if eye.lens]
        scene = _light_uniforms(figure, lighting) | _view_uniforms("camera", fine) | _lens_uniforms(lenses)
        features = len(lenses), bool(lighting.shadow_softness_mm)
        self._draw_solids(self._targets[fine.size_px], scene, features)
        for eye, contour in zip(figure.eyes, figure.lids_mm, strict=True):
            self._draw_square(_program("eye", *features), scene | _eye_uniforms(figure, eye, contour, lighting))
        if eyewear := figure.pilot.eyewear:
            self._gl.enable(moderngl.BLEND)
            for side, lens in enumerate(lenses):
                glare = eyewear.glare_radius_rad, GLARE * lighting.glint_brightness
                coating = lens.transmission, eyewear.reflectance, *glare
                self._draw_square(_program("lens", *features), scene | {"side": side, "coating": coating})
            self._gl.disable(moderngl.BLEND)
        drawn: Any = self._targets[fine.size_px].color_attachments[0]
        drawn.build_mipmaps(max_level=1)
        pixels = np.frombuffer(drawn.read(level=1), np.float32).reshape(*view.size_px[::-1], 2)
        radiance, coverage = map(cv2.patchNaNs, cv2.split(pixels))  # of rays that graze a surface
        return radiance + (1 - coverage) * background

    def _stage(self, figure: PosedPilot, lighting: Lighting) -> None:
        """Uploads what has changed since the last picture, and casts the shadows."""
        before, pilot = self._staged, figure.pilot
        if before and before[0] is figure and before[1] is lighting:
            return
        self._staged = figure, lighting
        if not before or before[0].pilot is not pilot:
            photo = pilot.photo.texture if pilot.photo else np.zeros((1, 1))
            self._textures = [self._texture(pilot.skin.texture), self._texture(photo)]
        photo_places = np.zeros((len(self._places), 3))
        if pilot.photo:
            photo_places = np.c_[pilot.photo.places, pilot.photo.shares * (1 - figure.unfolded)]
        from_eyes_mm = np.minimum(*(np.linalg.norm(figure.vertices_mm - eye.centre_mm, axis=1) for eye in figure.eyes))
        sockets = 1 - (1 - lighting.socket_light) * np.exp(-((from_eyes_mm / SOCKET_MM) ** 4))
        table = np.c_[
            figure.vertices_mm, figure.normals, self._places, photo_places, figure.shading * sockets, pilot.clothes
        ]
        names = "position", "normal", "place", "photo_place", "shading", "clothes"
        self._skin = self._buffer(table), "3f 3f 2f 3f 1f 1f", *names
        self._strands = self._buffer(figure.strands), "3f 1f 1f", "position", "width", "tone"
        if lighting.shadow_softness_mm:
            uniforms = _view_uniforms("camera", _lamp_view(figure, lighting)) | {"lamp_count": 0}
            self._draw_solids(self._shadows, uniforms, (0, False))

    def _draw_solids(self, target: moderngl.Framebuffer, uniforms: Uniforms, features: tuple[int, bool]) -> None:
        target.use()
        target.clear()
        for name, layout, faces in (("skin", self._skin, self._faces), ("strand", self._strands, None)):
            _set(program := _program(name, *features), uniforms)
            mode = moderngl.TRIANGLES if faces else moderngl.LINES
            self._gl.vertex_array(program, [layout], faces, skip_errors=True).render(mode)

    def _draw_square(self, program: moderngl.Program, uniforms: Uniforms) -> None:
        _set(program, uniforms)
        self._gl.vertex_array(program, []).render(moderngl.TRIANGLE_STRIP, vertices=4)

    def _texture(self, values: Array) -> moderngl.Texture:
        texture = self._gl.texture(values.shape[::-1], 1, values.astype(np.float32).tobytes(), dtype="f4")
        texture.repeat_x = texture.repeat_y = False
        return texture

    def _buffer(self, table: Array) -> moderngl.Buffer:
        return self._gl.buffer(table.astype(np.float32).tobytes())


@cache
def _program(name: str, lens_count: int, shadows: bool) -> moderngl.Program:
    folder = files(__package__) / "shaders"
    constants = {
        "MAX_LAMPS": MAX_LAMPS,
        "LENS_COUNT": lens_count,
        "SHADOWS": int(shadows),
        "CORNEA_INDEX": CORNEA_INDEX,
        "LENS_INDEX": LENS_INDEX,
    }
    head = "#version 330\n" + "".join(f"#define {key} {value}\n" for key, value in constants.items())
    head += (folder / "scene.glsl").read_text("utf-8")
    sources = {stage: folder / f"{name}.{suffix}" for suffix, stage in _STAGES.items()}
    stages: dict[str, Any] = {
        stage: head + path.read_text("utf-8") for stage, path in sources.items() if path.is_file()
    }
    return _context().program(**stages)


def _set(program: moderngl.Program, uniforms: Uniforms) -> None:
    """Matrices are given as numpy holds them. The compiler drops the uniforms that a program does not use."""
    for name, uniform, length in _slots(program):
        if (value := uniforms.get(name)) is not None:
            values = np.asarray(value, np.int32 if isinstance(value, int) else np.float32)
            uniform.write((values.mT if values.shape[-2:] == (3, 3) else values).tobytes().ljust(length, b"\0"))


@cache
def _slots(program: Any) -> list[tuple[str, moderngl.Uniform, int]]:
    members = [(name, program[name]) for name in program if isinstance(program[name], moderngl.Uniform)]
    return [(name, each, each.array_length * each.element_size) for name, each in members]


def _lamp_view(figure: PosedPilot, lighting: Lighting) -> View:
    return View.aimed(lighting.lamps_mm[0], figure.pose.eye_position_mm, (SHADOW_PX, SHADOW_PX), SHADOW_MM)


def _view_uniforms(name: str, view: View) -> Uniforms:
    size = np.array(view.size_px)
    optics = *(2 * view.focal_px / size), *((2 * view.centre_px + 1) / size - 1)
    return {f"{name}.position": view.position_mm, f"{name}.from_rig": view.view_from_rig, f"{name}.optics": optics}


def _light_uniforms(figure: PosedPilot, lighting: Lighting) -> Uniforms:
    return _view_uniforms("first_lamp", _lamp_view(figure, lighting)) | {
        "depths_from_lamp": 0,
        "reflectance": 1,
        "photo": 2,
        "shadow_softness": lighting.shadow_softness_mm or 0.0,
        "lamps": np.c_[lighting.lamps_mm, lighting.strengths],
        "lamp_count": len(lighting.strengths),
        "ambient": (*lighting.ambient_gradient, lighting.ambient),
        "gloss": (lighting.gloss, lighting.gloss_exponent),
        "screens": lighting.screens_mm.mT,
        "screen_count": len(lighting.screens_mm),
        "room": (lighting.room_reflection, lighting.screen_reflection, 9 * lighting.lid_shadow_mm),
    }


def _lens_uniforms(lenses: list[Lens]) -> Uniforms:
    uniforms: Uniforms = {}
    for number, lens in enumerate(lenses):
        own = {
            "front": (*lens.front_centre_mm, lens.front_radius_mm),
            "back": (*lens.back_centre_mm, lens.back_radius_mm),
            "vertex": lens.vertex_mm,
            "from_rig": lens.rig_from_lens.T,
            "outline": lens.outline_mm,
            "squareness": float(lens.squareness),
        }
        uniforms |= {f"lenses[{number}].{name}": value for name, value in own.items()}
    return uniforms


def _eye_uniforms(figure: PosedPilot, eye: Eye, contour_mm: Array, lighting: Lighting) -> Uniforms:
    rig_from_head, colours, ball = figure.pose.head.rotation(), astuple(figure.pilot.eye_colours), eye.ball
    x, y, _ = ((contour_mm - eye.centre_mm) @ rig_from_head).T
    powers = np.vander(x, 3)
    upper, lower = (np.linalg.lstsq(powers[lid], y[lid])[0] for lid in ([0, 1, 2, 3], [0, 5, 4, 3]))
    return {
        "centre": eye.centre_mm,
        "eye_from_rig": eye.rig_from_eye.T,
        "ball": (ball.radius_mm, ball.iris_radius_mm, eye.pupil_radius_mm, ball.iris_recess_mm - ball.iris_depth_mm),
        "cornea_centre": ball.ellipsoid_mm[0],
        "cornea_axes": ball.ellipsoid_mm[1],
        "pupil_offset": eye.pupil_offset_mm,
        "tones": colours[:3],
        "iris": colours[3:],
        "head_from_rig": rig_from_head.T,
        "upper_lid": upper,
        "lower_lid": lower,
        "lid_shadow": (lighting.lid_shadow, lighting.lid_shadow_mm, lighting.socket_light),
        "glints": (lighting.glint_radius_rad, lighting.glint_brightness),
    }
