"""A tiny shop. All prices are in cents."""

import sys


def subtotal(prices: list[int]) -> int:
    return sum(prices)


def total(prices: list[int]) -> int:
    return subtotal(prices)


def checkout(prices: list[str]) -> str:
    return str(total([int(price) for price in prices]))


if __name__ == "__main__":
    print(checkout(sys.argv[1:]))
