import unittest

from shop import subtotal


class Subtotal(unittest.TestCase):
    def test_adds_the_prices(self):
        self.assertEqual(subtotal([250, 1000]), 1250)
