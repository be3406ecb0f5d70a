// What runs in the page. Each function is sent there alone, so it uses nothing else of this file.

/**
 * @typedef {{ event: string, id?: string, from?: string, body?: string, datagram?: boolean }} Report
 * @typedef {{ websocket: string, webtransport: string, quic: string, enet: string, certificate_hashes: string[] }} Endpoint
 */

/**
 * Gets a guest's ticket for the room of this name.
 * @param {{ api: string, tenant: string, room: string }} terms
 * @returns {Promise<{ ticket: string, endpoint: Endpoint }>}
 */
export function askLobby({ api, tenant, room }) {
  const socket = new WebSocket(`${api.replace("http", "ws")}/v1/lobby`);
  const send = (/** @type {object} */ message) => socket.send(JSON.stringify(message));
  return new Promise((resolve, reject) => {
    socket.onopen = () => send({ type: "HELLO", version: 1, app: "interop" });
    socket.onclose = () => reject(new Error("the lobby closed"));
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "HELLO_ACK") send({ type: "AUTH", tenant });
      if (message.type === "AUTH_OK") send({ type: "JOIN_ROOM_REQUEST", create: { name: room } });
      if (message.type === "JOIN_ROOM_RESPONSE") resolve(message);
      if (message.type === "ERROR") reject(new Error(data));
    };
  });
}

/**
 * Joins a room by name and sends `name` as its position, telling the page's function `name` what it gets.
 * @param {{ endpoint: Endpoint, transport: string, token: string, room: string, name: string }} terms
 */
export async function play({ endpoint, transport, token, room, name }) {
  const [POSITION, PEER_POSITION, AUTH, AUTH_RESULT, ROOM_CREATE, ROOM_JOINED, ROOM_MAP_READY] = [
    1, 2, 5, 6, 21, 23, 25,
  ];
  const [SEAT, PING, PONG] = [257, 266, 267];
  /** @type {(report: Report) => void} */
  const report = Reflect.get(globalThis, name);
  const text = (/** @type {string} */ string) => [...new TextEncoder().encode(string)];
  const short = (/** @type {number} */ number) => [number >> 8, number & 0xff];
  /** @type {(kind: number, body: number[]) => Uint8Array<ArrayBuffer>} */
  const framed = (kind, body) => Uint8Array.of(0, 0, ...short(2 + body.length), ...short(kind), ...body);
  /** @type {(frame: Uint8Array<ArrayBuffer>) => void} */
  let send;
  /** @type {typeof send} */
  let sendBestEffort;

  /** @type {(envelope: Uint8Array, datagram: boolean) => void} */
  function receive(envelope, datagram) {
    const view = new DataView(envelope.buffer, envelope.byteOffset, envelope.length);
    const kind = view.getUint16(0);
    if (kind === AUTH_RESULT && envelope[2] === 2) report({ event: "refused", body: envelope.join() });
    else if (kind === AUTH_RESULT) send(framed(ROOM_CREATE, [...short(text(room).length), ...text(room)]));
    else if (kind === SEAT) report({ event: "seated", id: String(view.getBigUint64(2)) });
    else if (kind === PONG) report({ event: "pong" });
    else if (kind === PEER_POSITION) {
      const body = new TextDecoder().decode(envelope.subarray(10));
      report({ event: "position", from: String(view.getBigUint64(2)), body, datagram });
    } else if (kind === ROOM_JOINED) {
      send(framed(ROOM_MAP_READY, [...envelope.subarray(2, 10)]));
      setInterval(() => sendBestEffort(framed(POSITION, text(name))), 50);
      setInterval(() => send(framed(PING, Array(8).fill(0))), 200);
    }
  }

  let unread = new Uint8Array();
  function split(/** @type {Uint8Array} */ chunk) {
    unread = Uint8Array.of(...unread, ...chunk);
    while (unread.length >= 4) {
      const end = 4 + new DataView(unread.buffer).getUint32(0);
      if (unread.length < end) return;
      receive(unread.slice(4, end), false);
      unread = unread.slice(end);
    }
  }

  /** @type {(stream: ReadableStream, write: (chunk: Uint8Array) => void) => void} */
  const drain = (stream, write) =>
    void stream.pipeTo(new WritableStream({ write })).catch(() => report({ event: "broken" }));

  if (transport === "websocket") {
    const socket = new WebSocket(endpoint.websocket);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => split(new Uint8Array(data));
    await new Promise((resolve, reject) => ([socket.onopen, socket.onerror] = [resolve, reject]));
    send = sendBestEffort = (frame) => socket.send(frame);
  } else {
    const serverCertificateHashes = endpoint.certificate_hashes.map((hex) => ({
      algorithm: "sha-256",
      value: Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16)),
    }));
    const session = new WebTransport(endpoint.webtransport, { serverCertificateHashes });
    session.closed.catch(() => report({ event: "closed" }));
    await session.ready;
    const stream = await session.createBidirectionalStream();
    const [reliable, datagrams] = [stream.writable.getWriter(), session.datagrams.writable.getWriter()];
    send = (frame) => void reliable.write(frame);
    sendBestEffort = (frame) => void datagrams.write(frame.subarray(4));
    drain(stream.readable, split);
    drain(session.datagrams.readable, (datagram) => receive(datagram, true));
  }
  send(framed(AUTH, text(token)));
}
