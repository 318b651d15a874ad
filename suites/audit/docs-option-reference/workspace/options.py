OPTIONS: list[tuple[str, object, str]] = [
    ("--jobs", 4, "Files to copy at once"),
    ("--chunk", 64, "Chunk size in KiB"),
    ("--verify", True, "Compare checksums after copying"),
    ("--follow", False, "Follow symbolic links"),
    ("--depth", 16, "Deepest folder level to enter"),
    ("--log", "sync.log", "Where to write the log"),
    ("--quiet", False, "Print errors only"),
]
