# Generated from codes.json. Do not edit.
OK: int = 0
BAD_INPUT: int = 10
NOT_FOUND: int = 11
LOCKED: int = 12
