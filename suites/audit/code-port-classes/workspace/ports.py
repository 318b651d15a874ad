def kind(port: int) -> str:
    if port < 1 or port > 65535:
        return "invalid"
    if port < 1024:
        return "system"
    if port < 49152:
        return "registered"
    return "dynamic"
