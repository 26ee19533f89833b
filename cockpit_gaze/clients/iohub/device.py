"""The ioHub device `eyetracker.cockpit_gaze.EyeTracker`. ioHub looks for its event classes in this module too."""

import math
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import gevent
from psychopy.iohub.constants import EventConstants, EyeTrackerConstants
from psychopy.iohub.devices import Computer, Device
from psychopy.iohub.devices.experiment import MessageEvent
from psychopy.iohub.devices.eyetracker import EyeTrackerDevice, eye_events
from psychopy.iohub.devices.keyboard import KeyboardInputEvent
from psychopy.iohub.errors import print2err

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.clients import now_ns
from cockpit_gaze.clients.iohub.calibration import run_calibration
from cockpit_gaze.clients.iohub.events import BINOCULAR, GAZEPOINT, MONOCULAR, Bounds, HubEvent, WindowMapping
from cockpit_gaze.clients.iohub.link import ServiceLink
from cockpit_gaze.errors import GazeError

SAMPLES = MONOCULAR, BINOCULAR, GAZEPOINT
MOVEMENTS = [f"{movement}{edge}Event" for movement in ("Fixation", "Saccade", "Blink") for edge in ("Start", "End")]
EVENT_CLASSES = {name: getattr(eye_events, name) for name in (*SAMPLES, *MOVEMENTS)}
globals().update(EVENT_CLASSES)
KEY_INDEX = KeyboardInputEvent.CLASS_ATTRIBUTE_NAMES.index("key")
BACKGROUND = "#404040"
DOT_SHARE = 0.2  # of a target's radius


class EyeTracker(EyeTrackerDevice):  # type: ignore[misc]
    """ioHub's common eye-tracker interface, on a running gaze service. Its tracker time is in nanoseconds."""

    DEVICE_TIMEBASE_TO_SEC = 1e-9
    EVENT_CLASS_NAMES = tuple(EVENT_CLASSES)
    _link: ServiceLink | None = None
    _latest_sample: list[Any] | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._latest_sample = None
        self._connect()

    def setConnectionState(self, enable: bool) -> bool:
        if enable and not self._link:
            try:
                self._connect()
            except GazeError as error:
                _warn(str(error))
        elif not enable and self._link:
            self._link.close()
            self._link = None
        return self.isConnected()

    def isConnected(self) -> bool:
        return self._link is not None and self._link.connected

    def trackerTime(self) -> int:
        return self._link.service_time_ns if self._link else int(EyeTrackerConstants.EYETRACKER_NOT_CONNECTED)

    def trackerSec(self) -> float:
        return self.trackerTime() * (self.DEVICE_TIMEBASE_TO_SEC if self._link else 1)

    def setRecordingState(self, recording: bool) -> bool:
        if bool(recording) != self.isRecordingEnabled() and self._link:
            self._poll()
            self._link.set_recording(bool(recording))
            self._latest_sample = None
            super().enableEventReporting(bool(recording))
        return self.isRecordingEnabled()

    def enableEventReporting(self, enabled: bool = True) -> bool:
        return self.setRecordingState(enabled)

    def isRecordingEnabled(self) -> bool:
        return self._link is not None and self._link.recording

    def getLastSample(self) -> list[Any] | None:
        self._poll()
        return self._latest_sample if self._link and self._link.fresh else None

    def getLastGazePosition(self) -> tuple[float, float] | None:
        self._poll()
        return self._link.position if self._link else None

    def sendMessage(self, message_contents: object, time_offset: float | None = None) -> int:
        """Sends a marker, and stores it in ioHub's data store too, since the service may not be recording."""
        text, age_s = str(message_contents), time_offset or 0.0
        stored = MessageEvent._createAsList(text.encode(), "eyetracker", sec_time=Computer.getTime() - age_s)
        self._iohub_server.deviceDict["Experiment"]._nativeEventCallback(stored)
        if not self._link:
            return int(EyeTrackerConstants.EYETRACKER_ERROR)
        self._link.send_message(text, age_s)
        return int(EyeTrackerConstants.EYETRACKER_OK)

    def runSetupProcedure(self, calibration_args: Mapping[str, Any] | None = None) -> dict[str, Any] | int:
        if not self._link:
            return int(EyeTrackerConstants.EYETRACKER_NOT_CONNECTED)
        style = self.getConfiguration()["calibration"] | dict(calibration_args or {})
        keyboard, mapping = self._iohub_server.deviceDict["Keyboard"], self._link.window
        with closing(CalibrationWindow(self._display_device, keyboard, mapping, style)) as window:
            result = run_calibration(self._link.settings, mapping.screen, style.get("type"), window)
        self._iohub_server.clearEventBuffer()  # or the experiment would take the calibration's keys for its own
        return result

    def _connect(self) -> None:
        display = self._display_device
        bounds = display.getCoordBounds() if display.getCoordinateType() else _pixel_bounds(display)
        self._link = ServiceLink(self.getConfiguration(), display.getPixelResolution(), bounds, _warn)

    def _poll(self) -> None:
        for event in self._link.poll() if self._link else ():
            self._addNativeEventToBuffer(values := _event_values(event))
            if event.name in SAMPLES:
                self._latest_sample = values

    def _close(self) -> None:
        self.setConnectionState(False)
        super()._close()


def _warn(text: str) -> None:
    print2err(f"cockpit-gaze: {text}")


def _pixel_bounds(display: Any) -> Bounds:
    width, height = display.getPixelResolution()
    return -width / 2, height / 2, width / 2, -height / 2


def _event_values(event: HubEvent) -> list[Any]:
    """An event's values in ioHub's order. One that was not measured is NaN, or 0 if it is an integer."""
    kind, now_s, delay_s = EVENT_CLASSES[event.name], Computer.getTime(), (now_ns() - event.local_time_ns) / 1e9
    fields = event.fields | {"event_id": Device._getNextEventID(), "type": kind.EVENT_TYPE_ID}
    fields |= {"device_time": event.device_time_ns / 1e9, "time": now_s - delay_s}
    fields |= {"logged_time": now_s, "delay": delay_s, "confidence_interval": 0.0}
    types = kind.NUMPY_DTYPE
    return [fields.get(name, math.nan if types[name].kind == "f" else 0) for name in types.names]


class CalibrationWindow:
    """Draws the service's scenes in full screen, with the experiment's own target and background if it has them."""

    def __init__(self, display: Any, keyboard: Any, mapping: WindowMapping, style: Mapping[str, Any]) -> None:
        from psychopy import colors, visual  # not sooner: it needs OpenGL, which ioHub's process otherwise does not
        from psychopy.tools.stimulustools import actualize

        self._visual, self._colour, self._keyboard = visual, colors.Color, keyboard
        width, height = display.getPixelResolution()
        self._pixels = WindowMapping(mapping.screen, _pixel_bounds(display))
        self._scale = width / mapping.screen.size_px[0]
        self._window = visual.Window(
            (width, height),
            monitor=display.getPsychopyMonitorName(),
            units=style.get("unit_type") or display.getCoordinateType() or "pix",
            fullscr=True,
            allowGUI=False,
            screen=display.getIndex(),
            checkTiming=False,
        )
        given, space = style.get("screen_background_color"), style.get("color_type") or display.getColorSpace()
        self._background = (given is not None and colors.Color(given, space)) or colors.Color(BACKGROUND)
        target = {name: value for name, value in (style.get("target_attributes") or {}).items() if name != "animate"}
        self._target = actualize(target | {"win": self._window}) if "__class__" in target else None
        self._scene: pb.Scene | None = None
        self._stimuli: list[Any] = []
        self.keys()

    def close(self) -> None:
        self._window.close()

    def keys(self) -> list[str]:
        gevent.sleep(0.001)  # lets ioHub poll its devices
        names = (event[KEY_INDEX] for event in self._keyboard.getEvents(EventConstants.KEYBOARD_RELEASE))
        return [{" ": "space"}.get(name, name).lower() for name in map(_as_text, names)]

    def draw(self, scene: pb.Scene) -> None:
        if scene != self._scene:
            self._scene, self._stimuli = scene, self._stimuli_of(scene)
        for stimulus in self._stimuli:
            stimulus.draw()
        self._window.flip()

    def _stimuli_of(self, scene: pb.Scene) -> list[Any]:
        from psychopy.layout import Position

        visual, window, number = self._visual, self._window, self._pixels.screen.number
        background = self._colour(scene.background) if scene.background else self._background
        ink = "white" if sum(background.rgb) < 0.5 else "black"
        stimuli = [visual.Rect(window, size=2, units="norm", fillColor=background, lineColor=None)]
        for circle in (each for each in scene.circles if each.centre.screen == number):
            position, radius = (
                self._pixels.of_pixel(circle.centre.x_px, circle.centre.y_px),
                circle.radius_px * self._scale,
            )
            if circle.target and self._target:
                self._target.pos = getattr(Position(position, "pix", window), self._target.units)
                stimuli.append(self._target)
                continue
            for size, colour in ((radius, circle.colour), (DOT_SHARE * radius, "black"))[: 1 + circle.target]:
                stimuli.append(visual.Circle(window, size, pos=position, units="pix", fillColor=colour, lineColor=None))
        for caption in (each for each in scene.captions if each.centre.screen == number and each.text):
            position = self._pixels.of_pixel(caption.centre.x_px, caption.centre.y_px)
            sizes = {"height": caption.size_px * self._scale, "wrapWidth": 0.95 * window.size[0]}
            stimuli.append(visual.TextStim(window, caption.text, pos=position, units="pix", color=ink, **sizes))
        return stimuli


def _as_text(key: str | bytes) -> str:
    return key.decode() if isinstance(key, bytes) else key
