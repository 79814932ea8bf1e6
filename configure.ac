AC_INIT([Heapledger], [0.1.0], [], [heapledger])
AC_CONFIG_SRCDIR([experiments/packet.h])
: ${CFLAGS="-O2 -g"}
AC_PROG_CC
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
