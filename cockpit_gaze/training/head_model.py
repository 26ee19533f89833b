"""Makes the simulator's head model from NAVER's anny: a mesh, and the ways in which adults' heads differ."""

import re
from pathlib import Path

import anny
import numpy as np
import torch
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from cockpit_gaze.files import replacing
from cockpit_gaze.rig import Array
from cockpit_gaze.simulator.heads import mesh_edges

HEAD_FROM_ANNY = 1000.0 * np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])
LOWEST_MM = -330.0
PEOPLE, COMPONENTS = 500, 72

# The right eye's two innermost loops of anny's vertices, from the top of the lid by way of the outer corner.
# fmt: off
RIGHT_WALL = (1056, 1055, 1057, 1058, 1059, 1060, 1061, 1062, 1063, 1064, 5085, 1065, 1066, 1067,
              1068, 1069, 1070, 1071, 5086, 1072, 1079, 1078, 1077, 1076, 1080, 1075, 1074, 1073)
RIGHT_MARGIN = (6740, 6741, 6746, 6745, 6744, 6743, 6742, 6765, 6764, 6763, 6767, 6754, 6762, 6761,
                6760, 6758, 6756, 6755, 6766, 6750, 6749, 6748, 6753, 6751, 6752, 6757, 6759, 6747)
# fmt: on

_FACE_CHANGES = re.compile(r"([lr]-)?(cheek|chin|ear|eye|eyebrows|forehead|head|mouth|neck|nose)-")
_LOPSIDED_CHANGES = re.compile(r"(head|mouth|neck|nose)-(trans|angle)-out")
_ACTIONS = re.compile(r"facial_action:((brow|mouth|jaw|cheek|nose|eyeBlink).*)")


def write_head_model(path: Path) -> None:
    """The head and shoulders without eyeballs and sockets, and the principal components of random adults."""
    model = anny.Anny(
        rig="makehuman", local_changes="default", facial_actions="all", phenotypes="all", skinning_method="lbs"
    ).to(dtype=torch.float32)
    body, faces = _body(model, {"age": 0.8}, {})[0], model.faces.numpy()
    mirrored = KDTree(body).query(body * (-1, 1, 1))[1]
    walls, margins = (np.array([loop, mirrored[list(loop)]]) for loop in (RIGHT_WALL, RIGHT_MARGIN))
    cut = faces[~np.isin(faces, walls).any(axis=1)]
    parts = csgraph.connected_components(mesh_edges(cut, len(body)), directed=False)[1]
    kept = (parts == parts[margins[0, 0]]) & (body[:, 1] > LOWEST_MM)
    kept[walls] = True
    renumbered = np.cumsum(kept) - 1

    rng = np.random.default_rng(0)
    people = np.array([_adult(model, rng)[kept] for _ in range(PEOPLE)])
    differences = people - people.mean(axis=0)
    emphasis = 0.1 + np.exp(-((np.linalg.norm(body[kept], axis=1) / 90) ** 2))  # the face matters, not the shoulders
    mixtures = np.linalg.svd((differences * emphasis[:, None]).reshape(PEOPLE, -1), full_matrices=False)[0]
    actions = {
        found[1]: model.blendshapes[number].numpy()[kept] @ HEAD_FROM_ANNY.T
        for number, label in enumerate(model.blendshape_labels)
        if (found := _ACTIONS.match(label))
    }
    with replacing(path) as scratch:
        np.savez_compressed(
            scratch,
            average_mm=body[kept].astype(np.float32),
            mean_mm=people.mean(axis=0).astype(np.float32),
            components_mm=_rounded(np.tensordot(mixtures[:, :COMPONENTS].T, differences, 1) / np.sqrt(PEOPLE)),
            action_names=list(actions),
            actions_mm=_rounded(np.array(list(actions.values()))),
            faces=renumbered[faces[kept[faces].all(axis=1)]].astype(np.int32),
            walls=renumbered[walls],
            margins=renumbered[margins],
            follows_head=(model.dense_vertex_bone_weights.numpy()[kept] @ _bone_shares(model)).astype(np.float32),
        )


def _rounded(lengths_mm: Array) -> Array:
    """To steps that compress well."""
    rounded: Array = ((lengths_mm * 128).round() / 128).astype(np.float16)
    return rounded


def _adult(model: anny.Anny, rng: np.random.Generator) -> Array:
    phenotype = {name: rng.uniform(0.1, 0.9) for name in ("muscle", "weight", "height", "proportions")}
    phenotype |= {"gender": rng.beta(0.5, 0.5), "age": rng.uniform(0.62, 1.0)}
    phenotype |= dict(zip(("african", "asian", "caucasian"), rng.dirichlet([0.5, 0.5, 0.7]), strict=True))
    changes: dict[str, float] = {}
    for label in model.local_change_labels:
        if _FACE_CHANGES.match(label):
            sd = 0.06 if _LOPSIDED_CHANGES.match(label) else 0.25 if "head-" in label else 0.38
            twin = changes.get("l-" + label[2:]) if label.startswith("r-") else None
            changes[label] = rng.normal(0, sd) if twin is None else twin + rng.normal(0, 0.06)
    body, eyes_mm = _body(model, phenotype, changes)
    pupil_distance_mm = 0.5 * (eyes_mm + rng.normal(63.0, 3.0)) + rng.normal(0, 1.5)
    return body * pupil_distance_mm / eyes_mm


def _body(model: anny.Anny, phenotype: dict[str, float], changes: dict[str, float]) -> tuple[Array, float]:
    """The whole body's vertices, and the distance between its eyes."""
    with torch.no_grad():
        rest = model(
            phenotype_kwargs={name: float(value) for name, value in phenotype.items()},
            local_changes_kwargs={name: float(value) for name, value in changes.items()},
        )
    eye_bones = [model.bone_labels.index(name) for name in ("eye.R", "eye.L")]
    eyes = rest["rest_bone_heads"][0, eye_bones].numpy() @ HEAD_FROM_ANNY.T
    return rest["rest_vertices"][0].numpy() @ HEAD_FROM_ANNY.T - eyes.mean(0), float(eyes[0, 0] - eyes[1, 0])


def _bone_shares(model: anny.Anny) -> Array:
    """How much of the head's turn each bone takes."""
    own = {"neck01": 0.2, "neck02": 0.5, "neck03": 0.8, "head": 1.0}
    shares: list[float] = []
    for name, parent in zip(model.bone_labels, model.bone_parents, strict=True):
        shares.append(own.get(name, shares[parent] if parent >= 0 else 0.0))
    return np.array(shares)
