/* Preloaded, it keeps a server that has no option for it from listening to the network. */
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static long bind_to_loopback(int socket, const struct sockaddr *address, socklen_t size)
{
    if (address->sa_family == AF_INET) {
        struct sockaddr_in own = *(const struct sockaddr_in *)address;
        own.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return syscall(SYS_bind, socket, &own, sizeof own);
    }
    if (address->sa_family == AF_INET6) {
        struct sockaddr_in6 own = *(const struct sockaddr_in6 *)address;
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &own.sin6_addr);
        return syscall(SYS_bind, socket, &own, sizeof own);
    }
    return syscall(SYS_bind, socket, address, size);
}

/* By another name, since the header's type for the address depends on the compiler's flags. */
int own_bind(int socket, const struct sockaddr *address, socklen_t size) __asm__("bind");
int own_bind(int socket, const struct sockaddr *address, socklen_t size)
{
    return (int)bind_to_loopback(socket, address, size);
}
