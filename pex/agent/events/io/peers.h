/* Naming the other end of a socket, as `tcp 127.0.0.1:8080` or `udp [::1]:53`. */
#pragma once

#include <netinet/in.h>

#include "agent/core/agent.h"

enum { PEER_SIZE = 64 };

enum peer { NOT_INTERNET, PEER_UNKNOWN, PEER_KNOWN };

union peer_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* The name is the protocol alone if the socket is not connected. The socket's own port follows as a detail. */
enum peer peer_of_socket(int fd, char name[static PEER_SIZE]);
/* Puts this address after the name's protocol. False, with no change, if it is not a whole internet address. */
bool peer_rename(char name[static PEER_SIZE], const void *address, size_t size);

static inline bool peer_is_udp(const char *name) {
    return *name == 'u';
}
