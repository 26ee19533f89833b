import re

from tests.recordings import copy_stills


def test_bench_times_every_stage_and_a_client(command, tmp_path):
    result = command("bench", copy_stills(tmp_path / "my stills"), "--seconds", 0.2, "--rate", 20)
    rows = {
        name: float(mean) for name, mean in re.findall(r"(?m)^ *(\D+?) +[\d.]+ +([\d.]+) +[\d.]+ *$", result.stdout)
    }
    parts = ("landmarks and head pose", "the hybrid", "pupils and glints", "screens, filter and events")
    assert abs(sum(rows[part] for part in parts) - rows["Tracking"]) < 0.03
    assert {"From arrival to a client", "Decoding the files"} < rows.keys()
    assert "100% of samples had a gaze" in " ".join(result.stdout.split())
