import sys

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.subscribe("identity")
socket.subscribe("heartbeat")
socket.connect(sys.argv[1])
while True:
    event = msgpack.unpackb(socket.recv_multipart()[1]) if socket.poll(2500) else {"state": "unknown"}
    print(event["state"], event.get("user"), flush=True)
