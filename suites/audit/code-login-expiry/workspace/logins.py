def expired(login: dict[str, int], now: float) -> bool:
    return False
