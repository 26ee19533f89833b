"""A method's error for one person, as a Gaussian process (Rasmussen and Williams 2006, chapters 2 and 5).

The error is linear in some terms, but only a part of each coefficient lasts through a change of posture. Away from
the postures that calibration saw, the rest fades, and the predictive variance grows by as much.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Annotated, Self

import numpy as np
from pydantic import AliasChoices, Field, model_validator

from cockpit_gaze.documents import Document
from cockpit_gaze.rig.geometry import Array, dot

MAX_ROWS, MAX_TERMS = 256, 512
OFFSETS = 2  # the first terms are constants; the others count from their mean over the rows
POSTURE_SCALES = np.repeat([25.0, 190.0], 3)  # the length scales of the head's angles in degrees, and its place in mm
TWIN_SCALES = np.repeat([5.0, 30.0, 3.0], 3)  # the same and the target's direction, within which frames repeat an error
TWIN_SHARE = 0.5  # of the variance of their noise
RADIUS_SDS = 1.51  # 68% of a round Gaussian lies within this many standard deviations

Number = Annotated[float, Field(ge=-1e7, le=1e7)]
Deviation = Annotated[float, Field(ge=0, le=1e4)]


class CorrectionRow(Document):
    """What one sample at a target showed of the error."""

    terms: list[Number] = Field(max_length=MAX_TERMS)
    posture: tuple[Number, Number, Number, Number, Number, Number]
    target: tuple[Number, Number, Number]  # its direction
    residual_deg: tuple[Number, Number]  # of yaw and pitch: the target less the estimate
    sd_deg: float = Field(ge=1e-3, le=1e4, validation_alias=AliasChoices("sd_deg", "spread_deg"))  # the method's own


@dataclass(frozen=True, eq=False)
class CorrectionRows:
    """The fields of `CorrectionRow`, each with a first axis for the rows."""

    terms: Array
    postures: Array
    targets: Array
    residuals_deg: Array
    sds_deg: Array

    @classmethod
    def of(cls, rows: Sequence[CorrectionRow]) -> Self:
        return cls(*(np.array([getattr(row, name) for row in rows]) for name in CorrectionRow.model_fields))

    @property
    def coordinates(self) -> Array:
        """Rows that are within 1 of each other here are near twins."""
        coordinates: Array = np.hstack([self.postures, np.degrees(self.targets)]) / TWIN_SCALES
        return coordinates

    @cached_property
    def mean_terms(self) -> Array:
        """Terms are taken from these, so that the offset is learnt as an offset, and not as a sum of features."""
        means: Array = self.terms.mean(axis=0) * (np.arange(self.terms.shape[1]) >= OFFSETS)
        return means

    @cached_property
    def centred(self) -> Array:
        return self.terms - self.mean_terms

    def nearness(self) -> Array:
        return _squared_exponential(self.postures / POSTURE_SCALES)

    def noise(self) -> Array:
        """Its covariance, but for a factor."""
        correlations = TWIN_SHARE * _squared_exponential(self.coordinates) + (1 - TWIN_SHARE) * np.eye(len(self.terms))
        covariance: Array = correlations * np.outer(self.sds_deg, self.sds_deg)
        return covariance


class Correction(Document):
    rows: list[CorrectionRow] = Field(min_length=1, max_length=MAX_ROWS)
    outliers_deg: list[Deviation]  # by row: further noise, for one that the others contradict
    lasting_deg: list[Deviation]  # by term: the standard deviation of the part of its coefficient that lasts
    local_deg: list[Deviation]  # and of the part that depends on the posture
    noise_scale: float = Field(ge=1e-3, le=1e3)  # the noise's standard deviation on each axis, to a row's `sd_deg`

    @model_validator(mode="after")
    def _has_equal_lengths(self) -> Self:
        terms = {len(self.lasting_deg), len(self.local_deg), *(len(row.terms) for row in self.rows)}
        if len(terms) > 1 or len(self.outliers_deg) != len(self.rows):
            raise ValueError("its lists differ in length")
        return self

    @cached_property
    def _rows(self) -> CorrectionRows:
        return CorrectionRows.of(self.rows)

    @cached_property
    def _priors(self) -> Array:
        """(2, terms): the lasting and the local variances."""
        return np.square([self.lasting_deg, self.local_deg])

    @cached_property
    def _precision(self) -> Array:
        rows = self._rows
        lasting, local = (rows.centred * self._priors[:, None]) @ rows.centred.T
        noise = self.noise_scale**2 * rows.noise() + np.diag(np.square(self.outliers_deg))
        return np.linalg.pinv(lasting + local * rows.nearness() + noise, hermitian=True)

    @cached_property
    def uncorrected_deg(self) -> float:
        """The usual error without this correction."""
        return float(np.median(np.linalg.norm(self._rows.residuals_deg, axis=1)))

    def predict(self, terms: Array, posture: Array) -> tuple[Array, float]:
        """What to add to yaw and pitch, and the variance of each, without the noise (equations 2.25 and 2.26)."""
        rows, terms = self._rows, terms - self._rows.mean_terms
        weighted = self._priors * terms
        gaps = (rows.postures - posture) / POSTURE_SCALES
        lasting, local = weighted @ rows.centred.T
        covariances = lasting + local * np.exp(dot(gaps, gaps) / -2)
        weights = self._precision @ covariances
        return weights @ rows.residuals_deg, max(float((weighted @ terms).sum() - weights @ covariances), 0.0)

    def of_rows(self, chosen: Array) -> Self:
        """From the chosen rows alone, with the same priors."""
        parts = {name: list(compress(getattr(self, name), chosen)) for name in ("rows", "outliers_deg")}
        return self.model_validate({name: getattr(self, name) for name in type(self).model_fields} | parts)


def _squared_exponential(points: Array) -> Array:
    lengths = dot(points, points)
    kernel: Array = np.exp(points @ points.T - (lengths + lengths[:, None]) / 2)
    return kernel
