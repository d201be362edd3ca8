/* Naming the other end of a socket. */
#include "agent/events/io/peers.h"

#include "abi/pool.h"
#include "agent/core/kernel.h"
#include "agent/core/text.h"

enum { MULTIPATH_TCP = 262, GROUPS = 8 };

static bool read_option(int fd, int option, void *value, socklen_t size) {
    return KERNEL(getsockopt, fd, SOL_SOCKET, option, value, &size) == 0;
}

static char *append_v4(char *end, const uint8_t *bytes) {
    for (int at = 0; at < 4; at++)
        end = append_number(append_text(end, at ? "." : ""), bytes[at], 10);
    return end;
}

/* The longest run of zeros is left out, as RFC 5952 asks. */
static char *append_v6(char *end, const uint16_t *groups) {
    int gap = GROUPS, gap_length = 1;
    for (int at = 0, run = 0; at < GROUPS; at++)
        if ((run = groups[at] ? 0 : run + 1) > gap_length)
            gap = at + 1 - (gap_length = run);
    end = append_text(end, "[");
    for (int at = 0; at < GROUPS; at++)
        if (at == gap)
            end = append_text(end, "::");
        else if (at < gap || at >= gap + gap_length)
            end = append_number(append_text(end, at && at != gap + gap_length ? ":" : ""), ntohs(groups[at]), 16);
    return append_text(end, "]");
}

bool peer_rename(char name[static PEER_SIZE], const void *address, size_t size) {
    union peer_address peer = {0};
    __builtin_memcpy(&peer, address, clamp(size, 0, sizeof peer));
    bool is_v4 = peer.any.sa_family == AF_INET && size >= sizeof peer.v4;
    if (!is_v4 && !(peer.any.sa_family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id)))
        return false;
    char detail[sizeof "xx65535"];
    const char *mark = name;
    while (*mark && *mark != DETAIL_MARK)
        mark++;
    append_text(detail, mark);
    char *end = append_text(name + sizeof "tcp" - 1, " ");
    if (is_v4)
        end = append_v4(end, (uint8_t *)&peer.v4.sin_addr);
    else if (IN6_IS_ADDR_V4MAPPED(&peer.v6.sin6_addr))
        end = append_v4(end, peer.v6.sin6_addr.s6_addr + 12);
    else
        end = append_v6(end, peer.v6.sin6_addr.s6_addr16);
    append_text(append_number(append_text(end, ":"), ntohs(peer.v4.sin_port), 10), detail);
    return true;
}

/* SO_PEERNAME, unlike getpeername, still answers after a reset. It refuses a buffer that is larger than the address. */
enum peer peer_of_socket(int fd, char name[static PEER_SIZE]) {
    int protocol = 0;
    union peer_address own = {0}, peer = {0};
    read_option(fd, SO_PROTOCOL, &protocol, sizeof protocol);
    if (protocol == IPPROTO_TCP || protocol == MULTIPATH_TCP || protocol == IPPROTO_UDP)
        KERNEL(getsockname, fd, &own, &(socklen_t){sizeof own});
    int family = own.any.sa_family;
    if (family != AF_INET && family != AF_INET6)
        return NOT_INTERNET;
    char *end = append_text(name, protocol == IPPROTO_UDP ? "udp" : "tcp");
    if (own.v4.sin_port)
        append_number(append_text(end, (char[]){DETAIL_MARK, DETAIL_LOCAL_PORT, 0}), ntohs(own.v4.sin_port), 10);
    socklen_t size = family == AF_INET ? sizeof peer.v4 : sizeof peer.v6;
    return read_option(fd, SO_PEERNAME, &peer, size) && peer_rename(name, &peer, size) ? PEER_KNOWN : PEER_UNKNOWN;
}
