"""Events on the wire: a topic frame and a msgpack frame, over ZeroMQ PUB and SUB."""
