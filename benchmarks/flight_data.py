"""What flight data and the UDP outputs cost, in CPU time: python -m benchmarks.flight_data"""

import gzip
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.server.outputs import FlightGearOutput, JsonOutput
from cockpit_gaze.sessions.variables import variable_table
from cockpit_gaze.telemetry.flight_data import FlightData
from cockpit_gaze.telemetry.flight_map import FlightMap
from cockpit_gaze.telemetry.simulators import open_receiver

ROOT = Path(__file__).parents[1]
FLOOD_S = 5
FLOOD = f"""
import json, socket, sys, time
datagram, udp = json.dumps({{f"v{{n}}": n for n in range(400)}}).encode(), socket.socket(type=socket.SOCK_DGRAM)
for _ in range({FLOOD_S * 2000}):
    udp.sendto(datagram, ("127.0.0.1", int(sys.argv[1])))
    time.sleep(0.0005)
"""


def cpu_s(work, *arguments):
    start_s = time.thread_time()
    work(*arguments)
    return time.thread_time() - start_s


def main():
    flight_map = FlightMap.load(ROOT / "examples/flight/approach.toml")
    lines = gzip.decompress((ROOT / "tests/telemetry/flightgear.log.gz").read_bytes()).splitlines()
    data, datagrams = FlightData(flight_map), [line.split(b" ", 1)[1] for line in lines]
    spent_s = sum(
        cpu_s(lambda n: data.step(n * 10**8, flight_map.values_in(datagrams[n])), n) for n in range(len(lines))
    )
    print(f"one of FlightGear's datagrams, with its rules: {1e3 * spent_s / len(lines):.2f} ms")

    sample = pb.Sample(time_ns=1, status=pb.SAMPLE_STATUS_OK, gaze={"yaw_deg": 1}, head={"yaw_deg": 1}, areas=["a"])
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        for kind in (JsonOutput, FlightGearOutput):
            with closing(kind(str(receiver.getsockname()[1]))) as output:
                print(f"{kind.__name__}: {sum(cpu_s(output.send_sample, sample) for _ in range(1000)):.3f} ms a sample")

    values = data.row.values
    hour = [pb.Variables(time_ns=n, names=" ".join(values), values=values.values()) for n in range(72_000)]
    stored = [each.SerializeToString() for each in hour]
    print(f"reading an hour at 20 Hz: {cpu_s(variable_table, map(pb.Variables.FromString, stored)):.2f} s")

    with (
        closing(open_receiver(FlightMap(simulator="json", address="0"))) as flooded,
        subprocess.Popen([sys.executable, "-c", FLOOD, flooded.address.rpartition(":")[2]]),
    ):
        start_s, spent_s = time.monotonic(), 0.0
        while time.monotonic() < start_s + FLOOD_S:
            spent_s += cpu_s(flooded.receive)
        print(f"a flood of large datagrams: {spent_s / (time.monotonic() - start_s):.0%} of a core")


if __name__ == "__main__":
    main()
