"""Head meshes in the head's frame: millimetres, with the origin between the eyes."""

from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from cockpit_gaze.rig.geometry import Array, unit

MODEL = Path(__file__).with_name("heads.npz")

# Places along the loop of a lid's margin, which runs from the top by way of the outer corner.
TOP, OUTER, BOTTOM, INNER, LOOP = 0, 7, 15, 22, 28
UPPER_LID = np.r_[INNER:LOOP, : OUTER + 1]
LOWER_LID = np.arange(INNER, OUTER - 1, -1)

# Where each landmark but the eyes' lies on the average head; the order is that of `landmarks.face_model`.
FEATURES_MM = np.array(
    [
        [0, 2.6, -25.2], [0, -36.1, -43.8], [16, -47, -24], [0, -51.1, -33.6], [-16, -47, -24],
        [24, -73, -19], [0, -64.1, -36], [-24, -73, -19], [0, -81.7, -32.1], [0, -114.3, -15.5],
        [70, -16, 48], [-70, -16, 48],
    ]
)  # fmt: skip


class Heads:
    """A linear model of the head and shoulders, without eyeballs and sockets. Pairs are (right, left)."""

    def __init__(self) -> None:
        with np.load(MODEL) as stored:
            self.average_mm: Array = stored["average_mm"].astype(float)
            self.faces, self.walls, self.margins = stored["faces"], stored["walls"], stored["margins"]
            self.follows_head: Array = stored["follows_head"]
            names, actions_mm = stored["action_names"].tolist(), stored["actions_mm"].astype(np.float32)
            self._mean_mm, self._components_mm = stored["mean_mm"], stored["components_mm"].astype(np.float32)
        self.actions_mm: dict[str, Array] = dict(zip(names, actions_mm, strict=True))
        self.features: Array = KDTree(self.average_mm).query(FEATURES_MM)[1]
        edges = mesh_edges(self.faces, len(self.average_mm))
        self._neighbours = sparse.diags(1 / np.maximum(edges.sum(axis=1), 1)) @ edges
        corners = self.faces.ravel(), np.arange(self.faces.size) // 3
        self._touching = sparse.csr_array((np.ones(self.faces.size), corners), (edges.shape[0], len(self.faces)))
        starts, ends = edges.nonzero()
        lengths = np.linalg.norm(self.average_mm[starts] - self.average_mm[ends], axis=1)
        along_skin_mm = csgraph.dijkstra(sparse.csr_array((lengths, (starts, ends))), indices=self.margins)
        self.from_lids_mm: Array = along_skin_mm.min(axis=(0, 1))
        self.on_upper_lid: Array = np.isin(along_skin_mm.min(axis=0).argmin(axis=0), UPPER_LID[1:-1])
        self.lid_skin = [_lid_skin(distances.T) for distances in along_skin_mm]

    def identity(self, rng: np.random.Generator) -> Array:
        """A random adult's vertices."""
        weights = rng.standard_normal(len(self._components_mm), np.float32).clip(-2.3, 2.3)
        vertices: Array = (self._mean_mm + np.tensordot(weights, self._components_mm, 1)).astype(float)
        return vertices

    def normals(self, vertices_mm: Array) -> Array:
        a, b, c = vertices_mm[self.faces.T]
        return unit(self._touching @ np.cross(b - a, c - a) + 1e-12)

    def concavity_mm(self, vertices_mm: Array, normals: Array) -> Array:
        """How far each vertex lies below its surroundings, which stands in for ambient occlusion."""
        smooth = vertices_mm
        for _ in range(6):
            smooth = self._neighbours @ smooth
        depth: Array = np.vecdot(smooth - vertices_mm, normals)
        return depth


def mesh_edges(faces: Array, count: int) -> sparse.csr_array:
    """Which of `count` vertices are neighbours."""
    one_way = sparse.csr_array((np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, 1).ravel())), (count, count))
    return (one_way + one_way.T).sign()


def interpolated(wanted: Array, along: Array, points: Array) -> Array:
    """Points of a polyline whose (n, axes) vertices lie at the places `along`."""
    return np.column_stack([np.interp(wanted, along, axis) for axis in points.T])


def _lid_skin(from_margin_mm: Array) -> tuple[Array, Array]:
    """The vertices around an eye, and how much each follows each vertex of the lids' margin."""
    near = np.flatnonzero(from_margin_mm.min(axis=1) < 20)
    weights = 1 / (from_margin_mm[near] + 0.01) ** 4
    fade = np.exp(-((from_margin_mm[near].min(axis=1) / 9) ** 2))
    return near, weights * (fade / weights.sum(axis=1))[:, None]
