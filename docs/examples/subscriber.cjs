// npm install zeromq @msgpack/msgpack
const { Subscriber } = require("zeromq");
const { decode } = require("@msgpack/msgpack");

const socket = new Subscriber({ receiveTimeout: 2500 });
socket.subscribe("identity", "heartbeat");
socket.connect(process.argv[2]);
const next = () => socket.receive().then(([, body]) => decode(body), () => ({ state: "unknown" }))
  .then((event) => console.log(event.state, event.user)).then(next);
next();
