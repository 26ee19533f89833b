"""Sessions that are written out look by look, so that their figures can be worked by hand."""

import csv
import math

from cockpit_gaze.api.sample import COLUMNS

RATE_HZ, START_S = 50, 1567.25
# One screen, 1 m away, with 1 px to the millimetre. The speed tape lies within the flight display.
RIG = """
[[screens]]
number = 1
size_px = [1000, 500]
top_left_mm = [-500, 250, -1000]
top_right_mm = [500, 250, -1000]
bottom_left_mm = [-500, -250, -1000]

[[cameras]]
name = "centre"
size_px = [1280, 1024]
focal_px = [2100.0, 2100.0]
centre_px = [639.5, 511.5]
position_mm = [0.0, -220.0, -700.0]
rotation = [0.00000, 0.44008, 3.11062]

[[points]]
name = "gear lever"
position_mm = [0, -450, -700]

[[areas]]
name = "pfd"
groups = "displays"
screen = 1
top_left_px = [0, 0]
size_px = [400, 500]

[[areas]]
name = "speed"
groups = "displays"
screen = 1
top_left_px = [0, 0]
size_px = [100, 500]

[[areas]]
name = "map"
groups = "displays"
screen = 1
centre_px = [700, 250]
radius_px = 100

[[areas]]
name = "gear"
top_left_mm = [-100, -400, -700]
top_right_mm = [100, -400, -700]
bottom_left_mm = [-100, -500, -700]
"""
POINTS_MM = {
    "pfd": (-250, 0, -1000),
    "speed": (-450, 0, -1000),
    "map": (200, 0, -1000),
    "middle": (0, 0, -1000),
    "gear": (0, -450, -700),
    "ceiling": (0, 900, -500),
}
STATUSES = {"blink": "eyes_closed", "lost": "no_face"}


def write_session(path, script, offset_deg=(0, 0), eye_mm=(30, -20, 10), **labels):
    """`script` has markers, and pairs of a place and seconds. The place "no rows" leaves the rows out."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frame, markers = 0, []
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(dict.fromkeys([*COLUMNS, *labels])))
        table.writeheader()
        for step in script:
            if isinstance(step, str):
                markers.append((step, f"{START_S + frame / RATE_HZ:.9f}"))
                continue
            place, seconds = step
            row = {"status": STATUSES.get(place, "ok"), "format_version": 1} | labels
            if place in POINTS_MM:
                x, y, z = (a - b for a, b in zip(POINTS_MM[place], eye_mm, strict=True))
                row |= dict(zip(("eye_x_mm", "eye_y_mm", "eye_z_mm"), eye_mm, strict=True))
                row["gaze_yaw_deg"] = f"{math.degrees(math.atan2(x, -z)) + offset_deg[0]:.3f}"
                row["gaze_pitch_deg"] = f"{math.degrees(math.atan2(y, math.hypot(x, z))) + offset_deg[1]:.3f}"
                row["pupil_diameter_mm"] = 5.0 if place == "map" else 3.0
            frames = range(frame, frame := frame + round(seconds * RATE_HZ))
            if place != "no rows":
                table.writerows(row | {"frame": n, "time_s": f"{START_S + n / RATE_HZ:.9f}"} for n in frames)
    if markers:
        with path.with_suffix(".markers.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("text", "time_s"), *markers])
    return path


def row(table, **keys):
    (found,) = table.filter(**keys).iter_rows(named=True)
    return found


def values(table, columns, **keys):
    return [row(table, **keys)[column] for column in columns.split()]
