"""The photos' labels, from three models whose errors are independent: our teacher, Intel's network and MediaPipe."""

import numpy as np

from cockpit_gaze.rig.geometry import Array, dot, unit

TEACHER_FILE = "teacher_predictions.npz"
INTEL_SHARES = np.array([0.3, 0.5])  # sideways and down
GAINS = np.array([1.0, 1.3])  # both models under-read the pitch of real eyes
NEAR_LENS, MAX_DISAGREEMENT = 0.1, 0.35  # as lengths on the unit sphere
# The teacher knows only rendered sunglasses, and takes many real ones for clear lenses.
HIDDEN_LOGIT, CLEAR_LOGIT, ONE_EYE_LOGIT = 3.0, 4.0, 1.0
# It also takes the lashes of a real shut eye for a gap, which MediaPipe does not.
SHUT_ASPECT_RATIO, LASHES_MM, SHUT_LABEL_MM = 0.12, 4.0, 0.5
READABLE_MM = 2.8
# Lowered lids make any look down less certain, and such photos are few.
READABLE_SD_DEG, AT_DOWN_DEG = (9.0, 15.0), (10.0, 20.0)

Rows = list[dict[str, Array]]


def labelled(photos: Rows, predictions: Rows) -> Rows:
    """A photo whose eyes are neither readable, hidden nor shut is in doubt, and the hybrid does not learn from it."""
    teacher = {name: np.array([row[name] for row in predictions]) for name in predictions[0]}
    intel = np.array([row["intel_gaze"].mean(axis=0) for row in photos], float)
    logits, openings_mm = teacher["visible_logits"], teacher["openings_mm"]
    visible = (logits > ONE_EYE_LOGIT) & (logits.max(axis=1, keepdims=True) > HIDDEN_LOGIT)
    narrow = _aspect_ratios(np.array([row["lids_px"] for row in photos], float)).max(axis=1) < SHUT_ASPECT_RATIO
    shut = narrow & (openings_mm.max(axis=1) < LASHES_MM)
    sure = teacher["spread_deg"] < np.interp(np.degrees(intel[:, 1]), AT_DOWN_DEG, READABLE_SD_DEG)
    readable = (logits > CLEAR_LOGIT) & (openings_mm > READABLE_MM) & (sure & ~narrow)[:, None]
    gazes, agreed = _mixed_gazes(teacher["gaze"][:, :2], intel, readable.any(axis=1))
    labels = teacher | {
        "gaze": gazes,
        "openings_mm": np.where(shut[:, None], np.minimum(openings_mm, SHUT_LABEL_MM), openings_mm),
        "visible": visible,
        "readable": readable & agreed[:, None],
    }
    return [row | {name: values[n] for name, values in labels.items()} for n, row in enumerate(photos)]


def _aspect_ratios(lids_px: Array) -> Array:
    """Each eye's height over its width, from (photos, eyes, upper and lower lid, 9 points, 2)."""
    spans_px = lids_px[:, :, 0, 4] - lids_px[:, :, 1, 4], lids_px[:, :, 0, 0] - lids_px[:, :, 0, -1]
    ratios: Array = np.divide(*np.linalg.norm(spans_px, axis=-1))
    return ratios


def _mixed_gazes(teacher: Array, intel: Array, readable: Array) -> tuple[Array, Array]:
    """Unit vectors, and whether the models agree. Each model's gaze is (photos, right and down).

    Intel's network learnt on real people, so it also says how real eyes appear when they look into the lens.
    """
    if (at_lens := readable & (np.linalg.norm(intel, axis=1) < NEAR_LENS)).any():
        teacher = teacher - np.median(teacher[at_lens], axis=0)
    gazes = GAINS * (teacher + INTEL_SHARES * (intel - teacher))
    gazes = unit(np.c_[gazes, -np.sqrt(np.maximum(1 - dot(gazes, gazes), 0.01))])
    return gazes, np.linalg.norm(intel - teacher, axis=1) < MAX_DISAGREEMENT
