"""Folders of pictures as people really have them."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from cockpit_gaze.capture.footage import ImageFolder, in_order
from cockpit_gaze.errors import GazeError
from tests.recordings import write_image

RAMP = (np.arange(48)[:, None] * 2 + np.arange(64) * 2.55).astype(np.uint8)  # from 0 to 254


@pytest.fixture
def pictures(tmp_path, rig):
    def read(size_px=(64, 48)):
        folder = ImageFolder(tmp_path, rig.cameras[0].model_copy(update={"size_px": size_px}))
        return [folder.picture(index).astype(int) for index in range(folder.count)]

    return read


@pytest.fixture(scope="module")
def ordered(tmp_path_factory):
    def order(stems, copies=(), timed=False):
        """Each picture is different, but for the copies, which are pairs of a name and the original's."""
        folder = tmp_path_factory.mktemp("names")
        for stem, content in [*zip(stems, stems, strict=True), *copies]:
            (folder / f"{stem}.jpg").write_text(content)
        return [path.stem for path in in_order(sorted(folder.iterdir(), reverse=True), timed)]

    return order


@pytest.mark.parametrize(
    "stems",
    [
        ["0", "0.125", "0.25", "0.5", "1", "1.5", "10"],
        ["t=0.0s", "t=0.05s", "t=0.1s", "t=0.15s"],
        ["0.050", "0.100", "0.125", "1.000"],
        ["cam1.1", "cam1.2", "cam1.9", "cam1.10", "cam1.11"],
        ["2027.1.2", "2027.1.9", "2027.1.12"],
        ["001", "002", "003 blink", "004", "005", "006"],
        ["calib_1", "calib_2", "calib_3", "test_1", "test_2", "test_3", "test_4"],
        ["anna", "IMG_0412", "IMG_0533", "IMG_0780"],
        ["photo (1)", "photo (7)", "photo"],
        ["0,125", "0,25", "0,5", "1"],
        ["0.125", "0.25", "0.5", "Screenshot 2027-01-02 at 10.20.31"],
        ["1", "2", "3", "4", "test_1", "test_2", "test_3"],
        ["p1", "p1_glasses"],
        ["p1", "p1_glasses", "p2", "p2_glasses", "p3", "p3_glasses"],
        ["anna", "bob", "carl", "IMG_1", "IMG_2", "IMG_3", "IMG_4"],
    ],
    ids=" ".join,
)
def test_every_frame_is_kept_in_its_order(stems, ordered, caplog):
    assert ordered(stems) == stems
    assert not caplog.records


@given(st.sets(st.integers(0, 10**5), max_size=20), st.sampled_from(["{}", "{:.3f}", "left_{:g}", "cam2 {}"]))
def test_pictures_named_by_their_times_are_in_the_order_of_time(ordered, times_ms, spelling):
    stems = [spelling.format(time_ms / 1000) for time_ms in sorted(times_ms)]
    assert ordered(stems) == stems


@pytest.mark.parametrize(
    "stray",
    [
        "{} - Copy",
        "{} - Copy (2)",
        "{} (1)",
        "{} copy",
        "{} 2",
        "Copy of {}",
        "{}_edited",
        "background",
        "Screenshot 1",
    ],
)
@pytest.mark.parametrize("spelling", ["{:05}", "frame{}", "cam1_{:03}"])
def test_a_stray_picture_is_left_out_and_named(stray, spelling, ordered, caplog):
    stems = [spelling.format(number) for number in range(4)]
    assert ordered([*stems, stray.format(stems[2])]) == stems
    assert f"{stray.format(stems[2])}.jpg: is not named as the frames" in caplog.text


@pytest.mark.parametrize("copy", ["{} - Copy", "Kopie von {}", "{} (1)"])
def test_copies_of_every_picture_are_left_out(ordered, copy, caplog):
    stems = [str(number / 8) for number in range(1, 8)]
    assert ordered(stems, [(copy.format(stem), stem) for stem in stems]) == stems
    assert "7 pictures are left out in all" in caplog.text


def test_no_number_of_edited_pictures_shifts_a_timed_frame(ordered):
    stems = [f"{number:05}" for number in range(6)]
    assert ordered([*stems, *(f"{stem}_edited" for stem in stems[:3]), "a", "b", "c"], timed=True) == stems


def test_two_pictures_for_one_frame_are_refused():
    with pytest.raises(GazeError, match=r"2\.jpg and 2\.png name the same frame"):
        in_order([Path(name) for name in ("1.jpg", "2.jpg", "2.png", "3.png")])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_folder_has_one_bit_depth_so_a_dark_picture_stays_dark(tmp_path, pictures, suffix, bits, channels):
    originals = [RAMP // 8, RAMP // 2, RAMP, RAMP * 0]
    for number, original in enumerate(originals):
        write_image(tmp_path / f"{number}{suffix}", np.dstack([original] * channels).astype(np.uint16) << bits - 8)
    assert np.array_equal(pictures(), originals)


@pytest.mark.parametrize("white", [1, 255, 4095, 65535])
@pytest.mark.parametrize(("dtype", "channels"), [(np.float32, 1), (np.float64, 1), (np.float32, 3)])
def test_floating_point_tiffs_are_scaled_to_their_range(tmp_path, pictures, white, dtype, channels):
    levels = np.dstack([RAMP / 255 * white] * channels).astype(dtype)
    levels[0, 0], levels[-1, -1] = np.nan, 1.1 * white
    (tmp_path / "0.tif").write_bytes(cv2.imencode(".tif", levels, (cv2.IMWRITE_TIFF_COMPRESSION, 1))[1].tobytes())
    assert np.abs(pictures()[0] - RAMP).max() <= 1


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "I;16B"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "lzma"])
def test_tiffs_of_other_modes_are_read_without_a_word_on_private_tags(tmp_path, pictures, mode, compression, capfd):
    Image.fromarray(RAMP).convert(mode).save(tmp_path / "0.tif", compression=compression, tiffinfo={65001: "camera"})
    assert np.abs(pictures()[0] - RAMP).max() <= 1
    assert not capfd.readouterr().err


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_tiff_that_is_cut_short_is_refused(tmp_path, pictures, kept):
    Image.fromarray(RAMP).save(path := tmp_path / "0.tif")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(GazeError, match=r"0\.tif: is not a readable image"):
        pictures()


def save_turned(path, orientation):
    """Returns it as a viewer shows it."""
    image = Image.fromarray(RAMP)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    image.save(path, exif=image.getexif())
    return ImageOps.exif_transpose(image)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_read_as_a_viewer_shows_it(tmp_path, pictures, suffix, orientation):
    shown = save_turned(tmp_path / f"0{suffix}", orientation)
    assert np.abs(pictures(shown.size)[0] - np.asarray(shown)).mean() < 2


def test_a_rig_of_a_turned_photos_stored_size_gets_it_as_stored(tmp_path, pictures):
    save_turned(tmp_path / "0.png", 6)
    assert np.array_equal(pictures(), [RAMP])
