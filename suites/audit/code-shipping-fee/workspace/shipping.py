"""All amounts are in cents."""

STANDARD = 495
EXPRESS_EXTRA = 700
FREE_FROM = 5000


def fee(basket: int, express: bool = False) -> int:
    base = 0 if basket >= FREE_FROM else STANDARD
    return base + (EXPRESS_EXTRA if express else 0)
