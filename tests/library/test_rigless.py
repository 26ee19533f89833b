"""Videos and photos with no rig, and overlays. The truth is that of the demo's rendered pilot, seen from one camera."""

import itertools
import math
import shutil
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import cockpit_gaze
from cockpit_gaze import GazeError
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import angle_between_deg
from tests.recordings import DEMO, copy_stills, rows, true_eye_mm, true_gaze, write_image

PHOTOS = Path(__file__).parents[1] / "tracking/photos"
FACING = np.diag([-1, -1, 1])  # from OpenCV's axes of a camera to those of the person who faces it
SEEDS = itertools.count()


def write_video(path, pictures, rotation_deg=0):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", Fraction(30), options={"preset": "ultrafast", "crf": "12"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.set_display_rotation(rotation_deg)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="gray")))
        container.mux(stream.encode(None))
    return path


def decoded(path):
    with av.open(path) as container:
        return [(frame.time, frame.to_ndarray(format="rgb24").astype(int)) for frame in container.decode(video=0)]


def marks_px(picture, channel):
    """The mean place of the pixels that are strongly of one colour."""
    return np.argwhere(picture[..., channel] - np.delete(picture, channel, 2).max(axis=2) > 80).mean(axis=0)[::-1]


def on_canvas(size_px, *faces):
    """Each face is a picture, its width and its top-left corner. The canvas has a sensor's noise."""
    canvas = np.random.default_rng(next(SEEDS)).integers(90, 100, size_px[::-1], np.uint8)
    for picture, width_px, (left, top) in faces:
        scaled = cv2.resize(
            picture, None, fx=(zoom := width_px / picture.shape[1]), fy=zoom, interpolation=cv2.INTER_AREA
        )
        canvas[top : top + len(scaled), left : left + width_px] = scaled
    return canvas


def test_angles_and_positions_are_relative_to_the_camera(tmp_path, rig, stills):
    view, truth = rig.cameras[1].view, rows(DEMO / "calibration/targets.csv")[9:18:2]
    for row in truth:
        write_image(tmp_path / f"{row['frame']}.png", stills[int(row["frame"])].images["centre"])
    table = cockpit_gaze.track(tmp_path, fov_deg=2 * math.degrees(math.atan(math.hypot(640, 512) / view.focal_px[0])))
    assert table["file"].to_list() == ["9.png", "11.png", "13.png", "15.png", "17.png"]
    errors_deg = []
    for ours, true in zip(table.to_dicts(), truth, strict=True):
        direction = Angles(ours["gaze_yaw_deg"], ours["gaze_pitch_deg"]).direction()
        errors_deg.append(angle_between_deg(direction, FACING @ view.view_from_rig @ true_gaze(rig, true)))
        assert true_eye_mm(ours) == pytest.approx(FACING @ view.to_view_mm(true_eye_mm(true)), rel=0.1, abs=10)
        assert (ours["screen"], ours["time_s"]) == (None, None)
    assert np.mean(errors_deg) < 6  # the targets lie 12° from their middle, on average


def test_photos_of_any_size_with_faces_near_and_far(in_process, tmp_path):
    photo = cv2.imread(str(PHOTOS / "sebah.jpg"), cv2.IMREAD_GRAYSCALE)
    write_image(tmp_path / "=far.jpg", on_canvas((3000, 2000), (photo, 300, (2500, 100))))
    write_image(tmp_path / "close.png", cv2.resize(photo[90:250, 85:225], None, fx=6, fy=6).astype(np.uint16) << 4)
    write_image(tmp_path / "empty.png", on_canvas((3, 2)))
    (exif := Image.Exif())[0x0112] = 6
    Image.open(PHOTOS / "collins.jpg").rotate(90, expand=True).save(tmp_path / "turned.JPG", exif=exif, quality=95)
    said = in_process("track", tmp_path, "--out", tmp_path / "gaze.csv", "--overlay", tmp_path / "seen.mp4")
    assert "field of view of 75° was assumed" in said
    far, close, *_ = table = rows(tmp_path / "gaze.csv")
    assert [(row["file"], row["status"]) for row in table] == [
        ("'=far.jpg", "ok"),
        ("close.png", "ok"),
        ("empty.png", "no_face"),
        ("turned.JPG", "ok"),
    ]
    assert float(far["eye_z_mm"]) > 2000 > 300 > float(close["eye_z_mm"])
    assert float(far["eye_x_mm"]) < -1000  # the picture's right is the person's left
    pictures = decoded(tmp_path / "seen.mp4")
    assert [time_s for time_s, _ in pictures] == [0, 0.5, 1, 1.5]
    assert marks_px(pictures[0][1], 1) == pytest.approx(np.array([2650, 260]) * 1280 / 3000 + (0, 53), abs=15)


def test_a_phones_video_is_set_upright_and_its_overlay_may_be_made_again(in_process, tmp_path, flight):
    pictures = [
        cv2.resize(frames.images["centre"], (640, 512), interpolation=cv2.INTER_AREA) for frames in flight[60:66]
    ]
    upright = cockpit_gaze.track(write_video(tmp_path / "upright.mp4", pictures))
    video = write_video(tmp_path / "phone.mov", [np.rot90(picture) for picture in pictures], -90)
    for _ in range(2):
        in_process("track", video, "--out", tmp_path / "gaze.csv", "--overlay", tmp_path / "seen.mp4")
    turned = cockpit_gaze.read_session(tmp_path / "gaze.csv").samples
    assert turned["status"].to_list() == ["ok"] * 6
    for column in ("time_s", "gaze_yaw_deg", "head_roll_deg"):
        assert turned[column].to_list() == pytest.approx(
            upright[column].to_list(), abs=1e-9 if column == "time_s" else 2
        )
    times_s, drawn = zip(*decoded(tmp_path / "seen.mp4"), strict=True)
    assert (times_s, drawn[0].shape) == (pytest.approx(np.arange(6) / 30, abs=1e-4), (512, 640, 3))
    with pytest.raises(GazeError, match="exists already"):
        in_process("track", video, "--out", tmp_path / "gaze.csv", "--overlay", tmp_path / "upright.mp4")
    with pytest.raises(GazeError, match="is one of the inputs"):
        in_process("track", tmp_path / "seen.mp4", "--out", tmp_path / "gaze.csv", "--overlay", tmp_path / "seen.mp4")


def test_a_face_is_followed_across_the_picture_and_not_swapped_for_one_behind(tmp_path):
    near, far = (cv2.imread(str(PHOTOS / name), cv2.IMREAD_GRAYSCALE) for name in ("sebah.jpg", "collins.jpg"))
    places = [*((left, 300) for left in range(0, 900, 60)), None, None, (840, 300)]
    behind = (far, 150, (20, 20))
    pictures = [on_canvas((1280, 720), behind, *([(near, 300, place)] if place else [])) for place in places]
    table = cockpit_gaze.track(write_video(tmp_path / "walk.mp4", pictures))
    assert table["status"].to_list() == ["ok" if place else "no_face" for place in places]
    assert (table["eye_x_mm"].head(15).diff() < -40).all()


def test_a_video_may_change_its_size(in_process, tmp_path, flight):
    with av.open(tmp_path / "call.mkv", "w") as container:
        stream = container.add_stream("mjpeg", Fraction(30), width=640, height=512, pix_fmt="yuvj420p")
        for number, zoom in enumerate((0.5, 0.5, 0.25, 0.25)):
            picture = cv2.resize(flight[60 + number].images["centre"], None, fx=zoom, fy=zoom)
            packet = av.Packet(cv2.imencode(".jpg", picture)[1].tobytes())
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 30), number, number
            container.mux(packet)
    said = in_process("track", tmp_path / "call.mkv", "--out", tmp_path / "g.csv", "--overlay", tmp_path / "o.mp4")
    assert ("4 ok" in said, len(decoded(tmp_path / "o.mp4"))) == (True, 4)


def test_a_recordings_overlay_shows_the_gaze_in_the_frontal_camera(in_process, tmp_path):
    in_process(
        "track", copy_stills(tmp_path / "r", [4, 22]), "--out", tmp_path / "g.csv", "--overlay", tmp_path / "o.mp4"
    )
    (_, first), (_, last) = decoded(tmp_path / "o.mp4")
    assert first.shape == (512, 1920, 3)
    assert marks_px(first, 0)[0] < 960 < marks_px(last, 0)[0]  # the left two cameras, then the right two


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("lost.mp4", {}, "there is no such file"),
        ("notes.txt", {}, "does not have the suffix of a video or a photo"),
        ("sebah.jpg", {"fov_deg": 200}, "must be from 1 to 140 degrees"),
        ("sebah.jpg", {"profile": "pilot.json"}, "a profile, a model or a seat needs one"),
        (DEMO / "flight", {"fov_deg": 60}, "has a rig, which describes its cameras"),
    ],
)
def test_what_cannot_be_tracked_is_refused_with_the_cause(tmp_path, source, options, cause):
    shutil.copy(PHOTOS / "sebah.jpg", tmp_path)
    (tmp_path / "notes.txt").write_text("A first flight.\n" * 100)
    with pytest.raises(GazeError, match=cause):
        cockpit_gaze.track(tmp_path / source, **options)


def test_no_photo_is_left_out_in_silence(tmp_path, stills, caplog):
    Image.fromarray(stills[13].images["centre"]).save(tmp_path / "saved.jfif", "JPEG")
    (tmp_path / "IMG_1.HEIC").touch()
    (tmp_path / "album.jpg").mkdir()
    table = cockpit_gaze.track(tmp_path, fov_deg=np.float32(40))
    assert table.select("file", "status").rows() == [("saved.jfif", "ok")]
    assert "such as IMG_1.HEIC are left out, 1 in all" in caplog.text


def test_photos_that_a_shell_lists_share_one_table(in_process, tmp_path):
    photos = [DEMO / f"calibration/centre/000{number}.jpg" for number in (13, 12)]
    in_process("track", *photos, "--out", tmp_path / "gaze.csv")
    assert [row["file"] for row in rows(tmp_path / "gaze.csv")] == ["00012.jpg", "00013.jpg"]
