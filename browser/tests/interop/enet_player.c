/* A player on the C ENet library: enet_player HOST PORT NAME, with a join ticket in TICKET.
 * It sends its name as its position, and prints its id and each position that it gets. */

#include <enet/enet.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { POSITION = 1, PEER_POSITION = 2, ROOM_JOINED = 23, ROOM_MAP_READY = 25 };
enum { RUDP_JOIN = 269, RUDP_JOIN_OK = 270, RUDP_JOIN_REFUSED = 271 };
enum { RELIABLE = 0, BEST_EFFORT = 1, NONCE_BYTES = 16, STEP_MS = 50, LIFETIME_MS = 180000 };

static _Noreturn void fail(const char *cause) {
    fprintf(stderr, "%s\n", cause);
    exit(1);
}

static uint64_t number(const uint8_t *bytes, size_t length) {
    uint64_t value = 0;
    while (length--) value = value << 8 | *bytes++;
    return value;
}

static void send_envelope(ENetPeer *peer, int channel, uint16_t kind, const void *body, size_t length) {
    ENetPacket *packet = enet_packet_create(NULL, 2 + length, channel == RELIABLE ? ENET_PACKET_FLAG_RELIABLE : 0);
    if (!packet) fail("out of memory");
    packet->data[0] = kind >> 8;
    packet->data[1] = kind & 0xff;
    memcpy(packet->data + 2, body, length);
    if (enet_peer_send(peer, channel, packet) != 0) fail("cannot send");
}

static void join(ENetPeer *peer, const char *ticket) {
    uint8_t body[1024];
    size_t length = strlen(ticket);
    if (2 + length + NONCE_BYTES > sizeof body) fail("the ticket is too long");
    body[0] = length >> 8;
    body[1] = length & 0xff;
    memcpy(body + 2, ticket, length);
    if (getrandom(body + 2 + length, NONCE_BYTES, 0) != NONCE_BYTES) fail("no randomness");
    send_envelope(peer, RELIABLE, RUDP_JOIN, body, 2 + length + NONCE_BYTES);
}

/* Returns whether the player is now in the room. */
static int receive(const ENetEvent *event) {
    size_t length = event->packet->dataLength;
    if (length < 2) fail("a packet has no kind");
    uint64_t kind = number(event->packet->data, 2);
    const uint8_t *body = event->packet->data + 2;
    if (kind == RUDP_JOIN_REFUSED) fail("the ticket was refused");
    if (length < 10) return 0;
    if (kind == RUDP_JOIN_OK) printf("{\"event\":\"seated\",\"id\":\"%" PRIu64 "\"}\n", number(body, 8));
    if (kind == ROOM_JOINED) send_envelope(event->peer, RELIABLE, ROOM_MAP_READY, body, 8);
    if (kind == PEER_POSITION) {
        printf("{\"event\":\"position\",\"from\":\"%" PRIu64 "\",\"body\":\"%.*s\",\"datagram\":%s}\n", number(body, 8),
               (int)(length - 10), body + 8, event->channelID == BEST_EFFORT ? "true" : "false");
    }
    return kind == ROOM_JOINED;
}

int main(int argc, char **argv) {
    const char *ticket = getenv("TICKET");
    if (argc != 4 || !ticket) fail("usage: TICKET=... enet_player HOST PORT NAME");
    setvbuf(stdout, NULL, _IOLBF, 0);
    ENetAddress address = {.port = atoi(argv[2])};
    if (enet_initialize() != 0 || enet_address_set_host(&address, argv[1]) != 0) fail("no such host");
    ENetHost *host = enet_host_create(NULL, 1, 2, 0, 0);
    ENetPeer *peer = host ? enet_host_connect(host, &address, 2, 0) : NULL;
    if (!peer) fail("cannot connect");

    int joined = 0;
    for (enet_uint32 began = enet_time_get(), sent = began; enet_time_get() - began < LIFETIME_MS;) {
        ENetEvent event;
        if (enet_host_service(host, &event, STEP_MS) < 0) fail("the socket failed");
        if (event.type == ENET_EVENT_TYPE_DISCONNECT) fail("the connection ended");
        if (event.type == ENET_EVENT_TYPE_CONNECT) join(peer, ticket);
        if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            joined |= receive(&event);
            enet_packet_destroy(event.packet);
        }
        if (joined && enet_time_get() - sent >= STEP_MS) {
            send_envelope(peer, BEST_EFFORT, POSITION, argv[3], strlen(argv[3]));
            sent = enet_time_get();
        }
    }
}
