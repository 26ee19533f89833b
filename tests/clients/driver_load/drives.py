"""Small drives, a small DBC file, and frames for it."""

import can
import numpy as np

from cockpit_gaze.clients.driver_load.drive import Drive, EyeState, TimeSeries

DBC = """VERSION ""
BU_: X
BO_ 37 STEER_ANGLE_SENSOR: 4 X
 SG_ STEER_ANGLE : 7|16@0- (1.5,0) [0|0] "deg" X
 SG_ STEER_FRACTION : 23|8@0- (0.1,0) [0|0] "deg" X
BO_ 180 SPEED: 2 X
 SG_ SPEED : 7|16@0+ (0.01,0) [0|0] "km/h" X
BO_ 705 GAS_PEDAL: 1 X
 SG_ GAS_PEDAL : 7|8@0+ (0.5,0) [0|0] "%" X
BO_ 581 GAS_PEDAL_HYBRID: 1 X
 SG_ GAS_PEDAL : 7|8@0+ (0.005,0) [0|0] "" X
"""


def frame(time_s, frame_id, payload, channel="can0"):
    data = bytes.fromhex(payload)
    return can.Message(timestamp=time_s, arbitration_id=frame_id, is_extended_id=False, data=data, channel=channel)


def frames(count=50):
    """The wheel at -2.7°, 72 km/h, a fifth of the pedal, and an id that the DBC file lacks."""
    payloads = {37: "FFFE0300", 180: "1C20", 705: "28", 0x7FF: "00"}
    return [frame(100 + n / 50, frame_id, payload) for n in range(count) for frame_id, payload in payloads.items()]


def sampled(rate_hz, **signals):
    return Drive(
        {name: TimeSeries(np.arange(len(each)) / rate_hz, np.array(each, float)) for name, each in signals.items()}
    )


def looking(*script, speed_m_s=20):
    """From (what, seconds): an area's name, or a value of `EyeState`. At 50 Hz."""
    targets = ("", "road", "radio", "pedestrian", "hud|road", "road|screen")
    each = [what for what, seconds in script for _ in range(round(seconds * 50))]
    drive = sampled(
        50,
        target=[np.nan if isinstance(what, EyeState) else targets.index(what) for what in each],
        eyes=[what if isinstance(what, EyeState) else EyeState.OPEN for what in each],
        speed_m_s=[speed_m_s] * len(each),
    )
    return Drive(drive.signals, targets)


def between(drive, start_s, end_s):
    return {name: each.where((each.time_s > start_s) & (each.time_s <= end_s)) for name, each in drive.signals.items()}
