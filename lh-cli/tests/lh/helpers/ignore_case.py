"""Shows a folder at another path, keeping the case of names and ignoring it in lookups."""

import os
import sys

from fuse import FUSE, Operations

STATS = ["atime", "ctime", "mtime", "gid", "ino", "mode", "nlink", "size", "uid"]


def real(path):
    found = sys.argv[1]
    for name in path.strip("/").split("/"):
        alike = [it for it in os.listdir(found) if it.lower() == name.lower()]
        found = os.path.join(found, alike[0] if alike else name)
    return found


def on_path(call):
    return staticmethod(lambda path, *rest: call(real(path), *rest))


class Folder(Operations):
    chmod, chown, mkdir, rmdir = map(on_path, [os.chmod, os.lchown, os.mkdir, os.rmdir])
    open, readlink, unlink = map(on_path, [os.open, os.readlink, os.unlink])

    def getattr(self, path, _file=None):
        stat = os.lstat(real(path))
        return {f"st_{name}": getattr(stat, f"st_{name}") for name in STATS}

    def readdir(self, path, _file):
        return [".", "..", *os.listdir(real(path))]

    def create(self, path, mode):
        return os.open(real(path), os.O_RDWR | os.O_CREAT, mode)

    def rename(self, old, new):
        os.rename(real(old), real(new))
        os.rename(real(new), os.path.join(real(os.path.dirname(new)), os.path.basename(new)))

    def link(self, new, old):
        os.link(real(old), real(new))

    def read(self, _path, size, offset, file):
        return os.pread(file, size, offset)

    def write(self, _path, data, offset, file):
        return os.pwrite(file, data, offset)

    def truncate(self, path, size, _file=None):
        os.truncate(real(path), size)

    def release(self, _path, file):
        os.close(file)


uncached = {"attr_timeout": 0, "entry_timeout": 0, "negative_timeout": 0}
FUSE(Folder(), sys.argv[2], foreground=True, nothreads=True, use_ino=True, **uncached)
