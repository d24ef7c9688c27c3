"""The web server that the network tests run in containers. It answers on 80 and 8080, and with TLS on 443."""

import gzip
import json
import ssl
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

GUIDE = """<!doctype html><html><head><title>Widget guide</title><style>p { color: red }</style></head><body>
<nav><a href="/">Sidebar link</a></nav><script>trackVisitor()</script>
<h2>Install</h2><p>Set <code>max_retry_count</code>, then see <a href="../more">the rest</a>.</p>
<table class="highlighttable"><tr><td class="linenos"><pre>1\n2</pre></td><td>
<pre><code class="language-python"><span>def</span> spin(a_b, *rest):\n\n    # not a heading
    return "```" if a_b &lt; 2 else None</code></pre></td></tr></table>
<h2>Limits</h2><table><tr><th>Name</th><th>Most</th></tr><tr><td>sprockets</td><td>12</td></tr></table>
</body></html>"""
HTML = {"Content-Type": "text/html"}
GZIP = {"Content-Type": "text/plain", "Content-Encoding": "gzip"}
PAGES = {
    "/": ({}, b"hello"),
    "/docs/guide": (HTML | {"Content-Encoding": "gzip"}, gzip.compress(GUIDE.encode())),
    "/gbk": (HTML, '<meta charset="gb2312"><h1>安装指南</h1><p>先配置数据库。</p>'.encode("gbk")),
    "/latin": ({"Content-Type": "text/plain; charset=iso-8859-1"}, "café <b>\r\n".encode("latin-1")),
    "/unnamed": ({"Content-Type": "text/plain"}, "Заказ принят и передан на склад.".encode("cp1251")),
    "/json": ({"Content-Type": "application/json"}, b'{"price":1.10,"tags":[],"city":["\\u5317\\u4eac, [x]"]}'),
    "/deep": (HTML, b"<div>" * 6000 + b"the bottom"),
    "/app": (HTML, b"<body><script>render()</script></body>"),
    "/image": ({"Content-Type": "image/png"}, b"\x89PNG\0"),
    "/bomb": (GZIP, gzip.compress(b"a" * 20 * 2**20)),
    "/outline": (HTML, "".join(f"<h2>Part {number}</h2><p>Text</p>" for number in range(500)).encode()),
}
requests = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        path, _, query = self.path.partition("?")
        requests.append(self.path)
        if path == "/redirect":
            self.reply(302, {"Location": unquote(query) or self.path}, b"")
        elif path == "/requests":
            self.reply(200, {}, json.dumps(requests).encode())
        elif path == "/fresh":
            self.reply(200, {}, uuid.uuid4().hex.encode())
        elif path in PAGES:
            self.reply(200, *PAGES[path])
        else:
            self.reply(404, {}, b"no such page")

    def do_POST(self):
        self.reply(200, {}, self.rfile.read(int(self.headers["Content-Length"])))

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 512
    servers = [ThreadingHTTPServer(("", port), Handler) for port in (443, 80, 8080)]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/site/certificate", "/site/key")
    servers[0].socket = context.wrap_socket(servers[0].socket, server_side=True)
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    print("ready", flush=True)
    input()
