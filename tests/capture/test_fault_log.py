from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.live import FaultLog


def test_an_outage_is_logged_once_for_each_kind_of_fault_and_once_at_its_end(caplog):
    flickering = [fault for count in range(10) for fault in (f"incomplete: {count} so far", None)]
    fault_log = FaultLog()
    for number, fault in enumerate([*flickering, *["unplugged: gone"] * 5, *[None] * 20, "unplugged: again"]):
        images, faults = ({}, {"left": fault}) if fault else ({"left": None}, {})
        fault_log.note(FrameSet(number, number * 10**8, images, faults=faults))
    assert [message.removeprefix('camera "left": ') for message in caplog.messages] == [
        "incomplete: 0 so far",
        "unplugged: gone",
        "is back; frame sets missed: 15",
        "unplugged: again",
    ]
