"""Whether the cables can carry the pictures, worked out before any is sent."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

PACKET_HEADERS_BYTES = 36  # IP, UDP and GigE Vision's own, which the packet size includes
ETHERNET_FRAMING_BYTES = 38  # header, checksum, preamble and gap, which it does not
REMEDY = "lower frame_rate_hz, set a region_px, or use a faster or separate port"


@dataclass(frozen=True)
class Link:
    needed_bytes_s: float
    capacity_bytes_s: float
    host_port: str | None = None  # a network adapter's address; cameras that have the same one share it
    host_port_bytes_s: float = 0.0


@dataclass(frozen=True)
class Load:
    subject: str
    needed_bytes_s: float
    capacity_bytes_s: float
    remedy: str

    @property
    def share(self) -> float:
        return self.needed_bytes_s / self.capacity_bytes_s

    def __str__(self) -> str:
        needed, capacity = self.needed_bytes_s / 1e6, self.capacity_bytes_s / 1e6
        return f"{self.subject}: needs {needed:.1f} MB/s, and its link carries {capacity:.1f} MB/s"


def on_ethernet(bytes_s: float, packet_bytes: int) -> float:
    return bytes_s * (packet_bytes + ETHERNET_FRAMING_BYTES) / (packet_bytes - PACKET_HEADERS_BYTES)


def loads(links: Mapping[str, Link]) -> list[Load]:
    """Of each camera's own link, and of each port that several share."""
    found, ports = [], defaultdict[str, dict[str, Link]](dict)
    for name, link in links.items():
        remedy = f"{REMEDY}; check DeviceLinkThroughputLimit"
        found.append(Load(f'camera "{name}"', link.needed_bytes_s, link.capacity_bytes_s, remedy))
        if link.host_port:
            ports[link.host_port][name] = link
    for port, sharing in ports.items():
        needed_bytes_s = sum(link.needed_bytes_s for link in sharing.values())
        capacity_bytes_s = max(link.host_port_bytes_s for link in sharing.values())
        if len(sharing) > 1 or needed_bytes_s > capacity_bytes_s:
            remedy = f"{REMEDY}; if this port is faster, say so in host_port_mbit_s"
            found.append(Load(f"network port {port} ({', '.join(sharing)})", needed_bytes_s, capacity_bytes_s, remedy))
    return found
