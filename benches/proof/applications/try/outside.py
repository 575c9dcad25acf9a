"""Stands in for another company's service: gives one answer, and notes each request."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Service(BaseHTTPRequestHandler):
    """Answers any GET or POST."""

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        with open(".received", "a") as notes:
            print(self.command, self.path, body, file=notes)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(sys.argv[2].encode())

    do_POST = do_GET


HTTPServer(("127.0.0.1", int(sys.argv[1])), Service).serve_forever()
