"""The threads and memory that a router may have on each kind of device."""

import re
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Profile:
    threads: int
    memory_mb: int
    # Found in the name of its processor or board. A laptop is told by its battery.
    hardware: str | None

    def fits(self, machine: dict[str, Any]) -> bool:
        return bool(re.search(self.hardware, machine["processor"]) if self.hardware else machine["battery"])


PROFILES = {
    "raspberry-pi": Profile(4, 768, "Raspberry Pi"),
    "jetson": Profile(4, 1_024, "Jetson"),
    "automotive": Profile(2, 512, r"NVIDIA DRIVE|SA8\d{3}|R-Car|S32[GV]"),
    "laptop": Profile(4, 2_048, None),
}
