import configparser


def response_wait(path: str) -> int:
    """Return the seconds to wait for the upstream's answer."""
    parser = configparser.ConfigParser()
    parser.read(path)
    upstream = parser["upstream"]
    return upstream.getint("timeout", 30)
