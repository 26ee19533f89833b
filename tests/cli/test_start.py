import os
import subprocess
import sys


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300, **options)


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "TMPDIR", "TEMP"], str(tmp_path))
    plain = {name: value for name, value in os.environ.items() if name in ("PATH", "PYTHONPATH", "SYSTEMROOT")}
    assert python("import cockpit_gaze.networks", env=plain | places).returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_while_a_compiled_library_loads_is_quiet():
    result = python(
        "from cockpit_gaze import cli\n"
        "def load(**_): raise ImportError('initialization failed') from KeyboardInterrupt()\n"
        "cli.app = load\n"
        "cli.main()"
    )
    assert (result.returncode, result.stderr) == (130, "")


def test_the_training_commands_name_their_extra(tmp_path):
    result = python(
        "import runpy, sys\n"
        "sys.modules['moderngl'] = None\n"
        f"sys.argv[1:] = ['render', 'renders', {str(tmp_path)!r}]\n"
        "runpy.run_module('cockpit_gaze.training', run_name='__main__')"
    )
    assert result.stderr.startswith('error: training needs cockpit-gaze\'s "train" extra')


def test_the_help_gives_no_flag_a_value(in_process):
    for words in (), ("track",), ("calibrate", "screens"):
        assert "bool" not in in_process(*words, "--help")


def test_tracking_and_serving_wait_for_no_library_that_they_do_not_use():
    result = python(
        "import sys, cockpit_gaze.cli, cockpit_gaze.library.tracking, cockpit_gaze.library.serving\n"
        "print(*sys.modules.keys() & {'matplotlib', 'polars', 'scipy', 'sklearn'})"
    )
    assert (result.stdout, result.stderr) == ("\n", "")
