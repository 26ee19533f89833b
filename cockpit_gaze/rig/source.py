"""The device that a camera's live frames come from, and its settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cockpit_gaze.documents import Document, RelativePath

Transport = Literal["usb", "gige", "emulator"]
Offset = Annotated[int, Field(ge=0)]
Extent = Annotated[int, Field(ge=1)]


class BaslerSource(Document):
    kind: Literal["basler"]
    transport: Transport
    serial: str = Field(coerce_numbers_to_str=True)
    settings: RelativePath | None = None  # a .pfs file saved by pylon Viewer
    exposure_us: float | None = Field(default=None, gt=0)
    gain_db: float | None = None
    gain_raw: int | None = Field(default=None, ge=0)  # its scale differs from model to model
    region_px: tuple[Offset, Offset, Extent, Extent] | None = None  # x, y, width, height in the calibrated picture
    trigger: Literal["software", "hardware", "action", "free"] = "software"
    trigger_line: int = Field(default=1, ge=1, le=8)
    trigger_edge: Literal["rising", "falling"] = "rising"
    action_key: int = Field(default=int.from_bytes(b"gaze"), ge=0, lt=2**31)
    ptp: bool = False
    host_port_mbit_s: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _has_no_setting_without_effect(self) -> Self:
        if self.gain_db is not None and self.gain_raw is not None:
            raise ValueError("has both gain_db and gain_raw; keep one")
        if self.transport != "gige" and (self.trigger == "action" or self.ptp or self.host_port_mbit_s):
            raise ValueError('action commands, ptp and host_port_mbit_s need transport = "gige"')
        if self.trigger != "hardware" and (self.trigger_line, self.trigger_edge) != (1, "rising"):
            raise ValueError('trigger_line and trigger_edge need trigger = "hardware"')
        return self


class WebcamSource(Document):
    kind: Literal["webcam"]
    device: int | RelativePath = 0
