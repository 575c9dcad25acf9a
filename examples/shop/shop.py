"""A tiny shop. All prices are in cents."""

import sys


def subtotal(prices: list[int]) -> int:
    return sum(prices)


def total(prices: list[int]) -> int:
    return subtotal(prices)


if __name__ == "__main__":
    print(total([int(price) for price in sys.argv[1:]]))
