"""Head meshes from the anny body model, in the head's frame: millimetres, origin between the eyes."""

import re

import anny
import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from cockpit_gaze.rig.geometry import Array, unit

HEAD_FROM_ANNY = 1000.0 * np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])
LOWEST_MM = -330.0

# The right eye's two innermost loops of anny's vertices, from the top of the lid by way of the outer corner.
# fmt: off
RIGHT_WALL = (1056, 1055, 1057, 1058, 1059, 1060, 1061, 1062, 1063, 1064, 5085, 1065, 1066, 1067,
              1068, 1069, 1070, 1071, 5086, 1072, 1079, 1078, 1077, 1076, 1080, 1075, 1074, 1073)
RIGHT_MARGIN = (6740, 6741, 6746, 6745, 6744, 6743, 6742, 6765, 6764, 6763, 6767, 6754, 6762, 6761,
                6760, 6758, 6756, 6755, 6766, 6750, 6749, 6748, 6753, 6751, 6752, 6757, 6759, 6747)
# fmt: on
TOP, OUTER, BOTTOM, INNER = 0, 7, 15, 22
UPPER_LID = np.r_[INNER : len(RIGHT_MARGIN), : OUTER + 1]
LOWER_LID = np.arange(INNER, OUTER - 1, -1)

# Where each landmark but the eyes' lies on the average head; the order is that of `landmarks.face_model`.
FEATURES_MM = np.array(
    [
        [0, 2.6, -25.2], [0, -36.1, -43.8], [16, -47, -24], [0, -51.1, -33.6], [-16, -47, -24],
        [24, -73, -19], [0, -64.1, -36], [-24, -73, -19], [0, -81.7, -32.1], [0, -114.3, -15.5],
        [70, -16, 48], [-70, -16, 48],
    ]
)  # fmt: skip

_FACE_CHANGES = re.compile(r"([lr]-)?(cheek|chin|ear|eye|eyebrows|forehead|head|mouth|neck|nose)-")
_LOPSIDED_CHANGES = re.compile(r"(head|mouth|neck|nose)-(trans|angle)-out")


class Heads:
    """The head and shoulders of anny's mesh, without its eyeballs and sockets. Pairs are (right, left)."""

    def __init__(self) -> None:
        model = anny.Anny(
            rig="makehuman", local_changes="default", facial_actions="all", phenotypes="all", skinning_method="lbs"
        )
        self._model = model.to(dtype=torch.float32)
        self._eye_bones = [model.bone_labels.index(name) for name in ("eye.R", "eye.L")]
        body, _ = self._body({"age": 0.8}, {})
        mirrored = KDTree(body).query(body * (-1, 1, 1))[1]
        walls, margins = (np.array([loop, mirrored[list(loop)]]) for loop in (RIGHT_WALL, RIGHT_MARGIN))
        faces = model.faces.numpy()

        cut = faces[~np.isin(faces, walls).any(axis=1)]
        parts = csgraph.connected_components(_edges(cut, len(body)), directed=False)[1]
        kept = (parts == parts[margins[0, 0]]) & (body[:, 1] > LOWEST_MM)
        kept[walls] = True
        self._kept, renumbered = np.flatnonzero(kept), np.cumsum(kept) - 1

        self.average_mm: Array = body[kept]
        self.faces: Array = renumbered[faces[kept[faces].all(axis=1)]]
        self.walls, self.margins = renumbered[walls], renumbered[margins]
        self.features: Array = KDTree(self.average_mm).query(FEATURES_MM)[1]
        self.actions_mm = {
            label.removeprefix("facial_action:"): model.blendshapes[number].numpy()[kept] @ HEAD_FROM_ANNY.T
            for number, label in enumerate(model.blendshape_labels)
            if label.startswith("facial_action:")
        }
        self.follows_head: Array = model.dense_vertex_bone_weights.numpy()[kept] @ self._bone_shares()
        edges = _edges(self.faces, len(self.average_mm))
        self._neighbours = sparse.diags(1 / np.maximum(edges.sum(axis=1), 1)) @ edges
        corners = self.faces.ravel(), np.arange(self.faces.size) // 3
        self._touching = sparse.csr_array((np.ones(self.faces.size), corners), (len(self._kept), len(self.faces)))
        starts, ends = edges.nonzero()
        lengths = np.linalg.norm(self.average_mm[starts] - self.average_mm[ends], axis=1)
        along_skin_mm = csgraph.dijkstra(sparse.csr_array((lengths, (starts, ends))), indices=self.margins)
        self.from_lids_mm: Array = along_skin_mm.min(axis=(0, 1))
        self.lid_skin = [_lid_skin(distances.T) for distances in along_skin_mm]

    def identity(self, rng: np.random.Generator) -> Array:
        """A random adult's vertices."""
        phenotype = {name: rng.uniform(0.1, 0.9) for name in ("muscle", "weight", "height", "proportions")}
        phenotype |= {"gender": rng.beta(0.5, 0.5), "age": rng.uniform(0.62, 1.0)}
        phenotype |= dict(zip(("african", "asian", "caucasian"), rng.dirichlet([0.5, 0.5, 0.7]), strict=True))
        changes: dict[str, float] = {}
        for label in self._model.local_change_labels:
            if _FACE_CHANGES.match(label):
                spread = 0.06 if _LOPSIDED_CHANGES.match(label) else 0.25 if "head-" in label else 0.38
                twin = changes.get("l-" + label[2:]) if label.startswith("r-") else None
                changes[label] = rng.normal(0, spread) if twin is None else twin + rng.normal(0, 0.06)
        body, eyes_mm = self._body(phenotype, changes)
        pupil_distance_mm = 0.5 * (eyes_mm + rng.normal(63.0, 3.0)) + rng.normal(0, 1.5)
        vertices: Array = body[self._kept] * pupil_distance_mm / eyes_mm
        return vertices

    def normals(self, vertices_mm: Array) -> Array:
        a, b, c = vertices_mm[self.faces.T]
        return unit(self._touching @ np.cross(b - a, c - a) + 1e-12)

    def hollowness_mm(self, vertices_mm: Array, normals: Array) -> Array:
        """How far each vertex lies below its surroundings, which stands in for ambient occlusion."""
        smooth = vertices_mm
        for _ in range(6):
            smooth = self._neighbours @ smooth
        depth: Array = ((smooth - vertices_mm) * normals).sum(axis=1)
        return depth

    def _body(self, phenotype: dict[str, float], changes: dict[str, float]) -> tuple[Array, float]:
        """The whole body's vertices, and the distance between its eyes."""
        with torch.no_grad():
            rest = self._model(
                phenotype_kwargs={name: float(value) for name, value in phenotype.items()},
                local_changes_kwargs={name: float(value) for name, value in changes.items()},
            )
        eyes = rest["rest_bone_heads"][0, self._eye_bones].numpy() @ HEAD_FROM_ANNY.T
        return rest["rest_vertices"][0].numpy() @ HEAD_FROM_ANNY.T - eyes.mean(0), float(eyes[0, 0] - eyes[1, 0])

    def _bone_shares(self) -> Array:
        """How much of the head's turn each bone takes."""
        own = {"neck01": 0.2, "neck02": 0.5, "neck03": 0.8, "head": 1.0}
        shares: list[float] = []
        for name, parent in zip(self._model.bone_labels, self._model.bone_parents, strict=True):
            shares.append(own.get(name, shares[parent] if parent >= 0 else 0.0))
        return np.array(shares)


def _lid_skin(from_margin_mm: Array) -> tuple[Array, Array]:
    """The vertices around an eye, and how much each follows each vertex of the lids' margin."""
    near = np.flatnonzero(from_margin_mm.min(axis=1) < 20)
    weights = 1 / (from_margin_mm[near] + 0.01) ** 4
    fade = np.exp(-((from_margin_mm[near].min(axis=1) / 9) ** 2))
    return near, weights * (fade / weights.sum(axis=1))[:, None]


def _edges(faces: Array, count: int) -> sparse.csr_array:
    one_way = sparse.csr_array((np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, 1).ravel())), (count, count))
    return (one_way + one_way.T).sign()
