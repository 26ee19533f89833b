from pathlib import Path

from google.protobuf import descriptor_pb2
from grpc_tools import protoc

import cockpit_gaze
from cockpit_gaze.api import Status, gaze_pb2


def test_the_statuses_are_those_of_the_proto():
    assert gaze_pb2.SampleStatus.keys()[1:] == [f"SAMPLE_STATUS_{status.name}" for status in Status]


def test_the_generated_code_is_that_of_the_proto(tmp_path):
    root = Path(cockpit_gaze.__file__).parents[1]
    assert protoc.main(["protoc", f"-I{root}", f"-o{tmp_path / 'set'}", "cockpit_gaze/api/gaze.proto"]) == 0
    (compiled,) = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    messages = [each for message in compiled.message_type for each in (message, *message.nested_type)]  # with maps
    for field in (field for message in messages for field in message.field):
        field.ClearField("json_name")
    assert compiled.SerializeToString() == gaze_pb2.DESCRIPTOR.serialized_pb
