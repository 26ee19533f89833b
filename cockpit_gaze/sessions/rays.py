"""Each sample's ray, and what it hits in a rig. This is how areas change after a session without its pictures."""

import numpy as np
import polars as pl

from cockpit_gaze.api import Status
from cockpit_gaze.api.sample import LIST_SEPARATOR
from cockpit_gaze.rig import Array, Hits, Rig

EYE_COLUMNS = ("eye_x_mm", "eye_y_mm", "eye_z_mm")


def unit_vectors(yaw_pitch_deg: Array) -> Array:
    """The (..., 3) directions of (..., 2) angles."""
    yaw, pitch = np.moveaxis(np.radians(yaw_pitch_deg), -1, 0)
    return np.stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), -np.cos(yaw) * np.cos(pitch)], axis=-1)


def angles_deg(vectors: Array) -> Array:
    """The (..., 2) yaw and pitch of (..., 3) vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    angles: Array = np.degrees(np.stack([np.arctan2(x, -z), np.arctan2(y, np.hypot(x, z))], axis=-1))
    return angles


def rays_of(samples: pl.DataFrame, of: str = "gaze") -> tuple[Array, Array]:
    """(N, 3) origins and directions of the `gaze` or the `head`.

    A direction that was not measured is NaN. Without a position, the eyes are taken to be at the rig's origin.
    """
    directions = unit_vectors(samples.select(f"{of}_yaw_deg", f"{of}_pitch_deg").to_numpy())
    directions[np.isnan(directions[:, 0])] = np.nan
    if of != "head":
        directions[(samples["status"] != Status.OK.value).to_numpy()] = np.nan
    return samples.select(pl.col(EYE_COLUMNS).fill_null(0.0)).to_numpy(), directions


def hits_of(samples: pl.DataFrame, rig: Rig, of: str = "gaze") -> Hits:
    """As in tracking, a gaze that misses the screens by less than its uncertainty is put on the nearest edge."""
    tolerance_deg = 0.0 if of == "head" else samples["uncertainty_deg"].fill_null(0.0).to_numpy()
    return rig.surfaces.intersect_all(*rays_of(samples, of), tolerance_deg)


def area_names(hits: Hits) -> pl.Series:
    """As in the column `areas`: the smallest first, with `|` between them, or null."""
    depths = np.arange(len(hits.rays)) - np.searchsorted(hits.rays, hits.rays)
    names = pl.Series(hits.names, dtype=pl.String)
    layers = [pl.repeat(None, len(hits.screen), dtype=pl.String, eager=True) for _ in range(depths.max(initial=0) + 1)]
    for depth, layer in enumerate(layers):
        layer.scatter(hits.rays[depths == depth], names.gather(hits.areas[depths == depth]))
    joined = pl.concat_str([pl.lit(layer) for layer in layers], separator=LIST_SEPARATOR, ignore_nulls=True)
    return pl.select(joined.replace("", None).alias("areas")).to_series()


def with_areas(samples: pl.DataFrame, rig: Rig) -> pl.DataFrame:
    """With `areas` and `head_areas` as this rig has them."""
    if not rig.areas:
        return samples.with_columns(areas=pl.lit(None, pl.String), head_areas=pl.lit(None, pl.String))
    return samples.with_columns(
        areas=area_names(hits_of(samples, rig)), head_areas=area_names(hits_of(samples, rig, "head"))
    )


def hit_columns(hits: Hits) -> pl.DataFrame:
    """The columns of `track` that say what the gaze hits."""
    return pl.DataFrame(
        {
            "screen": pl.Series(hits.screen, dtype=pl.Int64).replace(0, None),
            "x_px": hits.pixel[:, 0],
            "y_px": hits.pixel[:, 1],
            "areas": area_names(hits),
            "panel": pl.Series([None, *hits.names], dtype=pl.String).gather(hits.panel + 1),
            "panel_x_mm": hits.panel_mm[:, 0],
            "panel_y_mm": hits.panel_mm[:, 1],
        },
        nan_to_null=True,
    )
