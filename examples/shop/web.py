"""The shop's checkout page. `python3 web.py PORT` serves it on localhost."""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from shop import checkout

PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>The Corner Shop</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { margin: 0; background: #faf6ef; color: #33291f; font: 1.25rem/1.5 system-ui, sans-serif; }
h1 { margin: 0; padding: 2.5rem 1rem; background: #7a3e1d; color: #fff; text-align: center; }
form { max-width: 28rem; margin: 3rem auto; padding: 0 1.5rem; }
input, button { box-sizing: border-box; width: 100%; margin-top: .75rem; padding: .8rem; border-radius: .5rem; font: inherit; }
input { border: 1px solid #9c8b78; }
button { border: 0; background: #7a3e1d; color: #fff; }
p { font-size: 2.5rem; font-weight: 700; text-align: center; }
</style>
<h1>The Corner Shop</h1>
<form><label>Prices in cents <input name="prices" value="PRICES"></label><button>Check out</button><p>TOTAL</p></form>
"""


class Checkout(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        typed = parse_qs(urlsplit(self.path).query).get("prices", [""])[0]
        prices = [word for word in typed.split() if word.isdecimal()]
        page = PAGE.replace("PRICES", " ".join(prices)).replace("TOTAL", f"Total: {checkout(prices)}" if prices else "")
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(page.encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Checkout).serve_forever()
