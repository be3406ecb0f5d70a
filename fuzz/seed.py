#!/usr/bin/env python3
"""Writes each target's first inputs to fuzz/corpus, from the samples that the project's tests use."""

import json
import re
from hashlib import sha256
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def write(target: str, seed: bytes) -> None:
    folder = ROOT / "fuzz/corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / sha256(seed).hexdigest()).write_bytes(seed)


vectors = json.loads((ROOT / "docs/vectors.json").read_text())
for group in ("requests", "notices", "signals", "relay", "frames", "answers"):
    for vector in vectors[group]:
        for field in vector.keys() & {"datagram", "plaintext", "bytes"}:
            sample = bytes.fromhex(vector[field])
            write("datagrams", b"\0" + sample)
            # A step for the engine and for the nodes: what to do, to whom, a length, and the bytes.
            for mode in (1, 2):
                for action in range(4):
                    write("datagrams", bytes([mode, action, 1]) + len(sample).to_bytes(2, "big") + sample)

write("tickets", bytes.fromhex(vectors["ticket"]["ticket"]))
for place in range(0, 256, 32):
    write("tickets", bytes([place, 1]))

links = json.loads((ROOT / "shared/tests/protocol/links-1.json").read_text())
for samples in links.values():
    frames = [bytes.fromhex(sample["frame"]) for sample in samples]
    for frame in [*frames, b"".join(frames)]:
        write("control", frame)

tests = (ROOT / "shared/tests/protocol/room_envelopes.rs").read_text()
for text in re.findall(r'"(0[0-9a-f]{3}[0-9a-fRP ]*)"\)', tests):
    envelope = bytes.fromhex(re.sub("[RP]", "0000000000000007", text))
    framed = len(envelope).to_bytes(4, "big") + envelope
    write("envelopes", b"\0\7" + framed)
    write("envelopes", b"\2\7\x82" + bytes([0x80 | len(framed), 0, 0, 0, 0]) + framed)
    command = b"\x86\0\0\1" + len(envelope).to_bytes(2, "big") + envelope
    write("envelopes", b"\3\7\x80\0\0\0" + command)
for message in re.findall(r'^\W*(\{"type".*\})', (ROOT / "docs/lobby.md").read_text(), re.MULTILINE):
    write("envelopes", b"\1\7" + message.encode())

write("state", (ROOT / "mediator/tests/mediator/engine/state-1/state").read_bytes())
