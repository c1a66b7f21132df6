"""An OpenAI-compatible chat server on loopback, whose replies a test scripts."""

import json
import math
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789"


def completion(content, finish="stop", top=None):
    """`top` maps the first token's candidates to their probabilities."""
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": content},
    }
    if top:
        options = [{"token": token, "logprob": math.log(p)} for token, p in top.items()]
        choice["logprobs"] = {"content": [{**options[0], "top_logprobs": options}]}
    return 200, {"choices": [choice], "usage": {"total_tokens": 10}}


def refusal(status, message="No.", **fields):
    return status, {"error": {"message": message, **fields}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request["last"] = request["messages"][-1]["content"]
        self.server.requests.append({**request, "path": self.path, "headers": self.headers})
        reply = self.server.reply(request)
        status, body = reply if isinstance(reply, tuple) else completion(reply)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(patch):
    """Set `reply` to a function from a request to a text, or to (status, body)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.reply = [], lambda request: "No"
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        patch.setenv("OPENAI_BASE_URL", server.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
