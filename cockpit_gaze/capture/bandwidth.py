"""Whether the cables and the host's buffers can carry the pictures, worked out before any is sent."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

PACKET_HEADERS_BYTES = 36  # IP, UDP and GigE Vision's own, which the packet size includes
ETHERNET_FRAMING_BYTES = 38  # header, checksum, preamble and gap, which it does not
REMEDY = "lower frame_rate_hz, set a region_px, or use a faster or separate port"
CROWDED_SHARE = 0.85  # the rest of a link is for packets that must be sent again
USBFS_MEMORY = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")  # Linux's limit for all USB buffers; 0 is none


@dataclass(frozen=True)
class CameraLink:
    needed_bytes_s: float
    capacity_bytes_s: float
    host_port: str | None = None  # a network adapter's address; cameras that have the same one share it
    host_port_bytes_s: float = 0.0
    usb_buffer_bytes: int = 0


@dataclass(frozen=True)
class LinkLoad:
    subject: str
    needed: float
    capacity: float
    remedy: str
    wording: str = "needs {:.1f} MB/s, and its link carries {:.1f} MB/s"  # of those two, in millions of bytes
    ample_share: float = CROWDED_SHARE

    @property
    def share(self) -> float:
        return self.needed / self.capacity

    def __str__(self) -> str:
        return f"{self.subject}: {self.wording.format(self.needed / 1e6, self.capacity / 1e6)}"


def on_ethernet(bytes_s: float, packet_bytes: int) -> float:
    return bytes_s * (packet_bytes + ETHERNET_FRAMING_BYTES) / (packet_bytes - PACKET_HEADERS_BYTES)


def loads(links: Mapping[str, CameraLink]) -> list[LinkLoad]:
    """Of each camera's own link, of each port that several share, and of Linux's memory for USB."""
    found, ports = [], defaultdict[str, dict[str, CameraLink]](dict)
    for name, link in links.items():
        remedy = f"{REMEDY}; check DeviceLinkThroughputLimit"
        found.append(LinkLoad(f'camera "{name}"', link.needed_bytes_s, link.capacity_bytes_s, remedy))
        if link.host_port:
            ports[link.host_port][name] = link
    for port, sharing in ports.items():
        needed_bytes_s = sum(link.needed_bytes_s for link in sharing.values())
        capacity_bytes_s = max(link.host_port_bytes_s for link in sharing.values())
        if len(sharing) > 1 or needed_bytes_s > capacity_bytes_s:
            remedy = f"{REMEDY}; if this port is faster, say so in host_port_mbit_s"
            found.append(
                LinkLoad(f"network port {port} ({', '.join(sharing)})", needed_bytes_s, capacity_bytes_s, remedy)
            )
    buffer_bytes = sum(link.usb_buffer_bytes for link in links.values())
    if buffer_bytes and USBFS_MEMORY.exists() and (limit_bytes := int(USBFS_MEMORY.read_text("ascii")) * 2**20):
        remedy = (
            f"run `echo 1000 | sudo tee {USBFS_MEMORY}`, and to keep that, add usbcore.usbfs_memory_mb=1000 to the"
            " kernel's command line"
        )
        wording = "their buffers need {:.1f} MB, and Linux allows {:.1f} MB"
        found.append(LinkLoad("USB cameras", buffer_bytes, limit_bytes, remedy, wording, ample_share=1.0))
    return found
