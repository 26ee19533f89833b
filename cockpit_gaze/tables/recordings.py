"""The two tables of a recording, which the recorder and the experiment both write a line at a time."""

FRAMES, TARGETS = "frames.csv", "targets.csv"
FORMAT_VERSION = 1
HEADERS = {FRAMES: "frame,camera,time_ns,index,format_version\n", TARGETS: "frame,screen,x_px,y_px,format_version\n"}


def frame_line(frame: int, camera: str, time_ns: int | None, index: int | None) -> str:
    """`index` is the picture's place among the camera's, if it gave one."""
    return f"{frame},{camera},{time_ns},{'' if index is None else index},{FORMAT_VERSION}\n"


def target_line(frame: int, screen: int, x_px: float, y_px: float) -> str:
    return f"{frame},{screen},{x_px:.2f},{y_px:.2f},{FORMAT_VERSION}\n"
