/* Every call that sends or receives, over loopback. Its argument is 4 or 6. It leaves its ports in `ports`. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) void
#define SHOW(call) (errno = 0, show((long)(call)))

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static int family;
static FILE *ports;
static char data[100] = "secret payload";
static volatile int most = 50;
static void *volatile nowhere = (void *)0x10000;

static void show(long result) {
    printf("%ld %d\n", result, errno);
}

static int bound(int type, union address *address) {
    socklen_t size = sizeof *address;
    int fd = socket(family, type, 0);
    *address = (union address){.v6.sin6_family = family};
    if (family == AF_INET)
        address->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    else
        address->v6.sin6_addr = in6addr_loopback;
    if (bind(fd, &address->any, size) || getsockname(fd, &address->any, &size))
        exit(1);
    fprintf(ports, "%d ", ntohs(address->v4.sin_port));
    return fd;
}

STEP tcp(const char *file) {
    union address server_at, client_at;
    int server = bound(SOCK_STREAM, &server_at), client = bound(SOCK_STREAM, &client_at);
    struct msghdr message = {.msg_iov = &(struct iovec){data, 3}, .msg_iovlen = 1};
    listen(server, 1);
    SHOW(connect(client, nowhere, sizeof server_at));
    SHOW(connect(client, &server_at.any, sizeof server_at));
    int served = accept(server, NULL, NULL);
    SHOW(recv(served, data, most, MSG_DONTWAIT));
    SHOW(send(client, data, 1, 0));
    SHOW(recv(served, data, most, MSG_PEEK));
    SHOW(recv(served, data, most, 0));
    SHOW(write(client, data, 2));
    SHOW(read(served, data, most));
    SHOW(sendmsg(client, &message, 0));
    SHOW(recvmsg(served, &message, 0));
    SHOW(sendfile(client, fileno(fopen(file, "r")), NULL, 4));
    SHOW(recvfrom(served, data, most, 0, NULL, NULL));
    setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(client);
    SHOW(recv(served, data, most, 0));
}

STEP udp(void) {
    union address taker_at, giver_at, from[2];
    int taker = bound(SOCK_DGRAM, &taker_at), giver = bound(SOCK_DGRAM, &giver_at);
    struct iovec parts[] = {{data, 7}, {data, 8}};
    struct mmsghdr out[2], in[2];
    for (int i = 0; i < 2; i++) {
        out[i] = (struct mmsghdr){{&taker_at, sizeof taker_at, &parts[i], 1}};
        in[i] = (struct mmsghdr){{&from[i], sizeof from[i], &parts[i], 1}};
    }
    SHOW(sendto(giver, data, 5, 0, &taker_at.any, sizeof taker_at));
    SHOW(recv(taker, data, most, 0));
    SHOW(sendto(giver, data, 6, 0, &taker_at.any, sizeof taker_at));
    SHOW(recvfrom(taker, data, most, 0, &from->any, &(socklen_t){4}));
    SHOW(sendmmsg(giver, out, 2, 0));
    SHOW(recvmmsg(taker, in, 2, 0, NULL));
}

STEP local(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    SHOW(send(ends[0], data, 1, 0));
    SHOW(read(ends[1], data, 1));
}

int main(int count, char **arguments) {
    family = count > 1 && *arguments[1] == '6' ? AF_INET6 : AF_INET;
    ports = fopen("ports", "w");
    tcp(arguments[0]);
    udp();
    local();
}
