"""Classifies JPEGs for four clients of its own, in an HTTP server with a thread for each request.

With `fixed` one long-lived thread runs the model.
"""

import http.client
import io
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import torch
from PIL import Image
from torchvision import models

fixed = "fixed" in sys.argv[1:]
gpu = torch.cuda.is_available()
device = "cuda" if gpu else "cpu"
requests = 120 if gpu else 4
model = models.resnet50().to(device).eval()
preprocess = models.ResNet50_Weights.DEFAULT.transforms()
model_thread = ThreadPoolExecutor(1)


@torch.inference_mode()
def classify(image):
    scores, classes = model(image.unsqueeze(0).to(device)).softmax(-1)[0].topk(5)  # blame
    return {"classes": classes.tolist(), "scores": scores.tolist()}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        image = preprocess(Image.open(io.BytesIO(self.rfile.read(int(self.headers["Content-Length"])))))
        body = json.dumps(
            model_thread.submit(classify, image).result() if fixed else classify(image)
        ).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def ask(jpeg):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port, timeout=120)
    connection.request("POST", "/classify", jpeg)
    return json.load(connection.getresponse())


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
photo = io.BytesIO()
Image.fromarray(np.random.randint(0, 256, (94, 125, 3), dtype=np.uint8)).resize((500, 375)).save(
    photo, "JPEG"
)
ask(photo.getvalue())  # warm-up

start = time.perf_counter()
with ThreadPoolExecutor(4) as clients:
    answers = list(clients.map(ask, [photo.getvalue()] * requests))
if gpu:
    torch.cuda.synchronize()
seconds = time.perf_counter() - start
server.shutdown()
print(f"{len(answers) / seconds:.1f} requests/s\nseconds={seconds:.3f}")
