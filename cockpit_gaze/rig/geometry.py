"""Directions and rotations in the rig's frame: x right, y up, z backwards."""

import math
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

UP = np.array([0.0, 1.0, 0.0])


def dot(a: Array, b: Array) -> Array:
    """Dot products of two (..., 3) arrays."""
    products: Array = np.vecdot(a, b)
    return products


def unit(vectors: Array) -> Array:
    result: Array = vectors / np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return result


def cross(a: Array, b: Array) -> Array:
    """`np.cross` for one pair, at a tenth of its cost."""
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def angle_between_deg(a: Array, b: Array) -> float:
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    across = math.hypot(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)
    return math.degrees(math.atan2(across, ax * bx + ay * by + az * bz))


def rotation_between_deg(a: Array, b: Array) -> float:
    """The angle of the rotation that takes one rotation matrix to the other."""
    return math.degrees(math.acos(min(max((float(np.vdot(a, b)) - 1) / 2, -1), 1)))


def rotation_of_vector(rodrigues: Array) -> Array:
    """Rodrigues' formula. Every client loads a rig, and would take 0.4 s longer to start if this came from SciPy."""
    angle, skew = math.hypot(*rodrigues), np.cross(np.eye(3), rodrigues)
    return np.eye(3) + np.sinc(angle / np.pi) * skew + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * skew @ skew


def nearest_rotation(matrix: Array) -> Array:
    """The solution of the orthogonal Procrustes problem (Kabsch 1976), which is never a reflection."""
    left, _, right = np.linalg.svd(matrix)
    rotation: Array = left @ right
    if cross(rotation[0], rotation[1]) @ rotation[2] < 0:
        rotation -= 2 * np.outer(left[:, 2], right[2])
    return rotation


def nearest_point(origins_mm: Array, directions: Array) -> Array:
    """The point with the least squared distance to lines that are not all parallel; `directions` are unit vectors."""
    across = len(directions) * np.eye(3) - directions.T @ directions
    return np.linalg.solve(across, origins_mm.sum(axis=0) - dot(origins_mm, directions) @ directions)


@dataclass(frozen=True)
class Angles:
    """Yaw to the right, then pitch up, then roll towards the right shoulder. Zero is along -z."""

    yaw_deg: float
    pitch_deg: float
    roll_deg: float = 0.0

    @classmethod
    def of_direction(cls, direction: Array) -> Self:
        x, y, z = direction.tolist()
        return cls(math.degrees(math.atan2(x, -z)), math.degrees(math.atan2(y, math.hypot(x, z))))

    @classmethod
    def of_rotation(cls, rig_from_head: Array) -> Self:
        facing = cls.of_direction(-rig_from_head[:, 2])
        right = facing.rotation().T @ rig_from_head[:, 0]
        return cls(facing.yaw_deg, facing.pitch_deg, math.degrees(math.atan2(-right[1], right[0])))

    def direction(self) -> Array:
        yaw, pitch = math.radians(self.yaw_deg), math.radians(self.pitch_deg)
        return np.array([math.sin(yaw) * math.cos(pitch), math.sin(pitch), -math.cos(yaw) * math.cos(pitch)])

    def rotation(self) -> Array:
        """The matrix that takes the turned frame's vectors into the rig's frame."""
        radians = [math.radians(angle) for angle in (self.yaw_deg, self.pitch_deg, self.roll_deg)]
        (cy, cp, cr), (sy, sp, sr) = map(math.cos, radians), map(math.sin, radians)
        yaw_and_pitch = np.array([[cy, -sy * sp, -sy * cp], [0.0, cp, -sp], [sy, cy * sp, cy * cp]])
        rotation: Array = yaw_and_pitch @ np.array([[cr, sr, 0.0], [-sr, cr, 0.0], [0.0, 0.0, 1.0]])
        return rotation
