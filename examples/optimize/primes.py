def count_primes(limit: int) -> int:
    count = 0
    for number in range(2, limit):
        if all(number % divisor for divisor in range(2, number)):
            count += 1
    return count
