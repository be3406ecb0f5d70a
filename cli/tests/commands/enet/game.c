/* A game that knows only ENet. Each side sends the other a megabyte reliably, and checks every byte
 * that it gets against a pattern that is particular to the connection and the direction. */

#include <enet/enet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TOTAL_BYTES = 1 << 20, LARGEST_PACKET = 5000, PEERS = 8, LIFETIME_MS = 120000 };

static _Noreturn void fail(const char *cause) {
    fprintf(stderr, "%s\n", cause);
    exit(1);
}

static enet_uint8 pattern(enet_uint32 seed, size_t offset) {
    return (enet_uint8)(((seed + (enet_uint32)offset) * 2654435761u) >> 24);
}

/* Packets of many sizes, so that ENet both bundles and fragments. */
static void send_all(ENetPeer *peer, enet_uint32 seed) {
    for (size_t offset = 0, turn = 0; offset < TOTAL_BYTES; turn++) {
        size_t length = 1 + turn * 617 % LARGEST_PACKET;
        if (length > TOTAL_BYTES - offset) length = TOTAL_BYTES - offset;
        ENetPacket *packet = enet_packet_create(NULL, length, ENET_PACKET_FLAG_RELIABLE);
        if (!packet) fail("out of memory");
        for (size_t i = 0; i < length; i++) packet->data[i] = pattern(seed, offset++);
        if (enet_peer_send(peer, 0, packet) != 0) fail("cannot send");
    }
}

static void verify(const ENetEvent *event, enet_uint32 seed, size_t *received) {
    for (size_t i = 0; i < event->packet->dataLength; i++) {
        if (event->packet->data[i] != pattern(seed, (*received)++)) fail("a byte arrived altered");
    }
    enet_packet_destroy(event->packet);
    if (*received >= TOTAL_BYTES) {
        printf("{\"event\":\"verified\",\"bytes\":%zu,\"peer\":%u,\"port\":%u}\n", *received,
               event->peer->incomingPeerID, event->peer->address.port);
    }
}

/* Goes on after its own megabyte has arrived, because the other side may still need retransmissions. */
static void play(ENetHost *host, enet_uint32 side) {
    size_t received[PEERS] = {0};
    enet_time_set(0);
    while (enet_time_get() < LIFETIME_MS) {
        ENetEvent event;
        if (enet_host_service(host, &event, 5) < 0) fail("the socket failed");
        if (event.type == ENET_EVENT_TYPE_DISCONNECT) fail("the connection was lost");
        if (event.type == ENET_EVENT_TYPE_CONNECT) send_all(event.peer, event.peer->connectID + side);
        if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            verify(&event, event.peer->connectID + !side, &received[event.peer->incomingPeerID]);
        }
    }
}

int main(int argc, char **argv) {
    int is_server = argc == 2 && strcmp(argv[1], "server") == 0;
    if (!is_server && !(argc == 3 && strcmp(argv[1], "client") == 0)) fail("usage: game server | client PORT");
    setvbuf(stdout, NULL, _IOLBF, 0);

    ENetAddress address = {.port = 0};
    if (enet_initialize() != 0 || enet_address_set_host_ip(&address, "127.0.0.1") != 0) fail("no ENet");
    ENetHost *host = enet_host_create(&address, PEERS, 1, 0, 0);
    if (!host) fail("cannot bind");

    if (is_server) {
        printf("{\"event\":\"listening\",\"port\":%u}\n", host->address.port);
    } else {
        address.port = (enet_uint16)atoi(argv[2]);
        if (!enet_host_connect(host, &address, 1, 0)) fail("cannot connect");
    }
    play(host, (enet_uint32)is_server);
    enet_host_destroy(host);
    enet_deinitialize();
    return 0;
}
