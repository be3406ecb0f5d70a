"""A guest on aioquic: quic_player.py HOST PORT TENANT ROOM NAME HASH...

It sends its name as its position, and prints its id and each position that it gets.
"""

import asyncio
import json
import ssl
import struct
import sys

from aioquic.asyncio.client import connect
from aioquic.asyncio.protocol import QuicConnectionProtocol
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.events import DatagramFrameReceived, QuicEvent
from cryptography.hazmat.primitives.hashes import SHA256

POSITION, PEER_POSITION, AUTH, ROOM_CREATE, ROOM_JOINED, ROOM_MAP_READY, SEAT = 1, 2, 5, 21, 23, 25, 257
STEP_SECONDS, LIFETIME_SECONDS = 0.05, 180


def framed(kind: int, body: bytes = b"") -> bytes:
    return struct.pack(">IH", 2 + len(body), kind) + body


def report(envelope: bytes, *, datagram: bool) -> None:
    kind, who = int.from_bytes(envelope[:2], "big"), str(int.from_bytes(envelope[2:10], "big"))
    if kind == SEAT:
        print(json.dumps({"event": "seated", "id": who}), flush=True)
    elif kind == PEER_POSITION:
        position = {"from": who, "body": envelope[10:].decode(), "datagram": datagram}
        print(json.dumps({"event": "position", **position}), flush=True)


class Player(QuicConnectionProtocol):
    def quic_event_received(self, event: QuicEvent) -> None:
        if isinstance(event, DatagramFrameReceived):
            report(event.data, datagram=True)
        super().quic_event_received(event)

    def certificate_hash(self) -> str:
        certificate = self._quic.tls._peer_certificate
        assert certificate is not None
        return certificate.fingerprint(SHA256()).hex()

    async def move(self, name: str) -> None:
        while True:
            self._quic.send_datagram_frame(struct.pack(">H", POSITION) + name.encode())
            self.transmit()
            await asyncio.sleep(STEP_SECONDS)


async def play(host: str, port: str, tenant: str, room: str, name: str, *hashes: str) -> None:
    # A development certificate has no issuer: its hash is checked instead, before anything is sent.
    configuration = QuicConfiguration(
        alpn_protocols=[f"muster/1/{tenant}"], max_datagram_frame_size=65536, verify_mode=ssl.CERT_NONE
    )
    async with (
        connect(host, int(port), configuration=configuration, create_protocol=Player) as player,
        asyncio.TaskGroup() as tasks,
    ):
        assert isinstance(player, Player)
        if player.certificate_hash() not in hashes:
            sys.exit("the gateway's certificate has none of the published hashes")
        reader, writer = await player.create_stream()
        writer.write(
            framed(AUTH) + framed(ROOM_CREATE, struct.pack(">H", len(room.encode())) + room.encode())
        )
        while True:
            envelope = await reader.readexactly(int.from_bytes(await reader.readexactly(4), "big"))
            report(envelope, datagram=False)
            if int.from_bytes(envelope[:2], "big") == ROOM_JOINED:
                writer.write(framed(ROOM_MAP_READY, envelope[2:10]))
                tasks.create_task(player.move(name))


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for(play(*sys.argv[1:]), LIFETIME_SECONDS))
