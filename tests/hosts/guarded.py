"""A web server on loopback that demands a credential, for files and for git."""

import base64
import contextlib
import functools
import http.server
import os
import subprocess
import threading
from urllib.parse import parse_qs, quote, urlsplit

MARK = "s3cr3t"  # in the token however it is encoded
TOKEN = f"{MARK}/+@t0ken"
ENCODED = quote(TOKEN, safe="")
_LOGINS = {f"Basic {base64.b64encode(each.encode()).decode()}" for each in (f"{TOKEN}:", f"ann:{TOKEN}")}


class _Handler(http.server.SimpleHTTPRequestHandler):
    def parse_request(self):
        if not super().parse_request():
            return False
        parts = urlsplit(self.path)
        if self.headers["Authorization"] in _LOGINS or parse_qs(parts.query).get("sig") == [TOKEN]:
            self.server.admitted.append(parts.path)
            return True
        self.send_response(401, f"Not with {parts.query or 'that'}")  # some servers repeat what they refuse
        self.send_header("WWW-Authenticate", 'Basic realm="files"')
        self.send_header("Content-Length", "0")
        self.end_headers()
        return False

    def do_GET(self):
        return self.do_POST() if "/info/refs" in self.path else super().do_GET()

    def do_POST(self):
        parts = urlsplit(self.path)
        request = {"REQUEST_METHOD": self.command, "PATH_INFO": parts.path, "QUERY_STRING": parts.query}
        request |= {"CONTENT_TYPE": self.headers["Content-Type"] or "", "GIT_PROJECT_ROOT": self.directory}
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        variables = {**os.environ, **request, "GIT_HTTP_EXPORT_ALL": "1"}
        answer = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True, check=False)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving(folder):
    """The server has its `place`, as host:port, and the paths that it `admitted`."""
    handler = functools.partial(_Handler, directory=str(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.admitted, server.place = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def leaks(*folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [file for file in files if MARK.encode() in file.read_bytes()]
