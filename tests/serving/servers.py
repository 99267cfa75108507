"""A stand-in for TF Serving around graph sessions, and the real one where it is installed."""

import base64
import concurrent.futures
import contextlib
import http.server
import json
import socket
import subprocess
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from tests.serving.graph_session import GraphSession

CONFIGURATION = Path(__file__).parents[2] / "pipelines" / "serving"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


class StandIn(prediction_service_pb2_grpc.PredictionServiceServicer):
    """`before` is called with each gRPC request's number and context, and `requests` keeps what each asked for."""

    def __init__(self, base):
        self.session, self.requests, self.before = GraphSession(base / "1"), [], lambda number, context: None

    def Predict(self, request, context):
        spec, inputs = request.model_spec, {name: tf.make_ndarray(each) for name, each in request.inputs.items()}
        self.requests.append((spec.signature_name, spec.version.value, [inputs[name].shape for name in sorted(inputs)]))
        self.before(len(self.requests), context)
        if spec.name != "hockey":
            context.abort(grpc.StatusCode.NOT_FOUND, "Servable not found")
        outputs = {
            name: tf.make_tensor_proto(each) for name, each in self.session.run(spec.signature_name, inputs).items()
        }
        return predict_pb2.PredictResponse(model_spec={"name": "hockey", "version": {"value": 1}}, outputs=outputs)


@contextlib.contextmanager
def stand_in(base):
    service = StandIn(base)

    class Rest(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/models/hockey:predict"
            body = self.rfile.read(int(self.headers["Content-Length"]))
            request = json.loads(
                body, object_hook=lambda each: base64.b64decode(each["b64"]) if "b64" in each else each
            )
            outputs = service.session.run(request["signature_name"], request["inputs"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"outputs": {name: each.tolist() for name, each in outputs.items()}}).encode())

    server = grpc.server(concurrent.futures.ThreadPoolExecutor(8), options=[("grpc.max_receive_message_length", -1)])
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(service, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with http.server.HTTPServer(("127.0.0.1", 0), Rest) as rest:
        threading.Thread(target=rest.serve_forever, daemon=True).start()
        yield SimpleNamespace(
            grpc=f"127.0.0.1:{port}", rest=f"127.0.0.1:{rest.server_port}", service=service, stop=server.stop
        )
        rest.shutdown()
    server.stop(None)


@contextlib.contextmanager
def real(base):
    grpc_port, rest_port = free_port(), free_port()
    command = ["tensorflow_model_server", f"--port={grpc_port}", f"--rest_api_port={rest_port}", "--model_name=hockey"]
    command += [
        f"--model_base_path={base}",
        "--enable_batching",
        f"--batching_parameters_file={CONFIGURATION}/batching.config",
    ]
    with subprocess.Popen(command) as process:
        try:
            # It opens its ports, REST last, once the model is loaded and warm.
            for _ in range(600):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", rest_port)):
                    break
                time.sleep(0.1)
            yield SimpleNamespace(grpc=f"127.0.0.1:{grpc_port}", rest=f"127.0.0.1:{rest_port}")
        finally:
            process.kill()
