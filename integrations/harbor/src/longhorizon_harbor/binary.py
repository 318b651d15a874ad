"""Checks that a binary can run in a task's machine, whatever libraries that has."""

import struct
from dataclasses import dataclass
from pathlib import Path

CURE = "build one with scripts/build-static.sh, and name it in LH_BINARY or --ak binary=PATH"
ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
PT_INTERP = 3
ARCHITECTURES = {62: "x86_64", 183: "aarch64", 243: "riscv64"}


@dataclass(frozen=True)
class Binary:
    path: Path
    architecture: str

    @classmethod
    def inspect(cls, name: str | None) -> "Binary":
        if not name:
            raise ValueError(f"a statically linked lh is needed: {CURE}")
        path = Path(name).expanduser().resolve()
        try:
            with path.open("rb") as file:
                head = file.read(64 * 1024)
            machine, segments = read_elf(head)
        except OSError as error:
            raise ValueError(f"cannot read {path} ({error.strerror}): {CURE}") from error
        except (ValueError, struct.error) as error:
            raise ValueError(f"{path} is not a 64-bit Linux program: {CURE}") from error
        if PT_INTERP in segments:
            raise ValueError(f"{path} is dynamically linked: {CURE}")
        return cls(path, ARCHITECTURES.get(machine, f"ELF machine {machine}"))

    def require_architecture(self, machine: str) -> None:
        """`machine` is what `uname -m` prints."""
        if machine != self.architecture:
            raise ValueError(
                f"{self.path} is built for {self.architecture}, and the task's machine is "
                f"{machine}: build lh for that"
            )


def read_elf(head: bytes) -> tuple[int, list[int]]:
    """The machine's number and each segment's type."""
    if not head.startswith(ELF_64_LITTLE_ENDIAN):
        raise ValueError("no ELF header")
    (machine,) = struct.unpack_from("<H", head, 18)
    (table,) = struct.unpack_from("<Q", head, 32)
    size, count = struct.unpack_from("<HH", head, 54)
    return machine, [struct.unpack_from("<I", head, table + size * n)[0] for n in range(count)]
