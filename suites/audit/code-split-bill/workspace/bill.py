def split(cents: int, ways: int) -> list[int]:
    return [cents // ways] * ways
