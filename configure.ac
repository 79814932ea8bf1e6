AC_INIT([Heapledger], [0.1.0], [], [heapledger])
AC_PREREQ([2.69])
AC_CONFIG_SRCDIR([experiments/format/packet.h])
: ${CFLAGS="-O2 -g"}
AC_PROG_CC

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_VAR([PKG_CONFIG], [pkg-config command])
AC_ARG_VAR([PYTHON], [Python for the tests @<:@the system's python3@:>@])
AC_ARG_VAR([PYTEST], [command that runs pytest])
AC_ARG_VAR([PERL], [Perl to build the module for @<:@the system's perl@:>@])
AC_ARG_VAR([RUBY], [Ruby for the tests @<:@the system's ruby@:>@])
AC_ARG_VAR([JAVA_HOME], [JDK to build the agent with @<:@the system's default JDK@:>@])
AC_PATH_PROG([PKG_CONFIG], [pkg-config], [false])
dnl The system's interpreters come before those of version managers, which lead PATH.
AC_PATH_PROG([PYTHON], [python3], [false], [/usr/bin:$PATH])
AC_PATH_PROG([PERL], [perl], [false], [/usr/bin:$PATH])
AC_PATH_PROG([RUBY], [ruby], [false], [/usr/bin:$PATH])
: ${PYTEST="$PYTHON -m pytest"}

dnl HL_PKG_CONFIG(NAME, PACKAGE, FALLBACK-LIBS): fills those of NAME_CFLAGS and NAME_LIBS not given.
AC_DEFUN([HL_PKG_CONFIG], [
  : ${$1_CFLAGS=`$PKG_CONFIG --cflags $2 2>/dev/null`}
  : ${$1_LIBS=`$PKG_CONFIG --libs $2 2>/dev/null || echo $3`}])

dnl HL_TRY(NAME, TITLE, HEADERS, CODE): sets HAVE_NAME to yes if CODE links with NAME's flags.
dnl Other projects' headers become system headers, so that their warnings are not ours.
AC_DEFUN([HL_TRY], [
  AC_ARG_VAR([$1_CFLAGS], [compiler flags for $2])
  AC_MSG_CHECKING([for $2])
  $1_CFLAGS=`echo " $$1_CFLAGS " | sed 's| -I/usr/include | |g; s| -I| -isystem |g; s|^ *||; s| *$||'`
  hl_cppflags=$CPPFLAGS hl_libs=$LIBS
  CPPFLAGS="-D_GNU_SOURCE $$1_CFLAGS $CPPFLAGS" LIBS="$$1_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([m4_foreach_w([header], [$3], [
@%:@include <header>])], [$4])], [HAVE_$1=yes], [HAVE_$1=])
  CPPFLAGS=$hl_cppflags LIBS=$hl_libs
  AC_MSG_RESULT([${HAVE_$1:-no}])])

dnl HL_REQUIRED(NAME, TITLE, DEBIAN-PACKAGE, HEADERS, CODE)
AC_DEFUN([HL_REQUIRED], [
  AC_ARG_VAR([$1_LIBS], [linker flags for $2])
  HL_TRY([$1], [$2], [$4], [$5])
  AS_IF([test -z "$HAVE_$1"], [missing="$missing $3"])])

dnl HL_OPTIONAL(NAME, TITLE, DEBIAN-PACKAGE, HEADERS, CODE, WHAT-NEEDS-IT)
AC_DEFUN([HL_OPTIONAL], [
  AC_ARG_WITH(m4_tolower([$1]), [AS_HELP_STRING([--without-]m4_tolower([$1]), [leave out $6])])
  HAVE_$1=
  AS_IF([test "$with_[]m4_tolower([$1])" != no], [HL_TRY([$1], [$2], [$4], [$5])])
  AS_IF([test -z "$HAVE_$1"], [
    AS_IF([test "$with_[]m4_tolower([$1])" = yes],
      [AC_MSG_ERROR([$6 needs $2 (Debian package $3)])])
    left_out="$left_out
  $6, which needs $2 (Debian package $3)"])
  AC_SUBST([HAVE_$1])])

dnl HL_MODULE(NAME, TITLE): a part that needs nothing, and is built unless it is refused.
AC_DEFUN([HL_MODULE], [
  AC_ARG_WITH(m4_tolower([$1]), [AS_HELP_STRING([--without-]m4_tolower([$1]), [leave out $2])])
  HAVE_$1=yes
  AS_IF([test "$with_[]m4_tolower([$1])" = no], [HAVE_$1= left_out="$left_out
  $2"])
  AC_SUBST([HAVE_$1])])

HL_PKG_CONFIG([EXPAT], [expat], [-lexpat])
HL_REQUIRED([EXPAT], [expat], [libexpat1-dev], [expat.h], [XML_ParserCreate(0);])
HL_PKG_CONFIG([ZSTD], [libzstd], [-lzstd])
HL_REQUIRED([ZSTD], [zstd], [libzstd-dev], [zstd.h], [ZSTD_createCCtx();])
HL_PKG_CONFIG([ZLIB], [zlib], [-lz])
HL_REQUIRED([ZLIB], [zlib], [zlib1g-dev], [zlib.h], [zlibVersion();])
HL_PKG_CONFIG([LZMA], [liblzma], [-llzma])
HL_REQUIRED([LZMA], [liblzma], [liblzma-dev], [lzma.h], [lzma_version_number();])
HL_PKG_CONFIG([ELF], [libelf], [-lelf])
HL_REQUIRED([ELF], [libelf], [libelf-dev], [gelf.h], [elf_version(EV_CURRENT);])

dnl Each release of libdwarf puts its headers in another folder. Debian 12 has no pkg-config file
dnl for it, and that of Debian 13 names the wrong folder.
AC_ARG_WITH([libdwarf], [AS_HELP_STRING([--with-libdwarf=PREFIX], [use the libdwarf under PREFIX])])
AS_CASE([$with_libdwarf],
  [no], [AC_MSG_ERROR([libdwarf is required])],
  [''|yes], [dwarf_prefixes="/usr/local /usr"],
  [dwarf_prefixes=$with_libdwarf
   for folder in "$with_libdwarf"/lib "$with_libdwarf"/lib64 "$with_libdwarf"/lib/*-linux-*; do
     AS_IF([test -e "$folder/libdwarf.so"], [: ${DWARF_LIBS="-L$folder -Wl,-rpath,$folder -ldwarf"}],
           [test -e "$folder/libdwarf.a"], [: ${DWARF_LIBS="$folder/libdwarf.a $ZSTD_LIBS $ZLIB_LIBS"}])
   done
   AS_IF([test -z "$DWARF_LIBS"], [AC_MSG_ERROR([there is no libdwarf under $with_libdwarf])])])
dwarf_folder=
for flag in `$PKG_CONFIG --cflags-only-I libdwarf 2>/dev/null`; do
  AS_IF([test -e "${flag@%:@-I}/libdwarf.h"], [dwarf_folder=${flag@%:@-I}])
done
AS_IF([test -n "$DWARF_LIBS" || test -z "$dwarf_folder"], [
  for dwarf_prefix in $dwarf_prefixes; do
    for folder in "$dwarf_prefix"/include/libdwarf* "$dwarf_prefix"/include; do
      AS_IF([test -e "$folder/libdwarf.h"], [: ${DWARF_CFLAGS="-I$folder"}])
    done
  done])
HL_PKG_CONFIG([DWARF], [libdwarf], [-ldwarf])
HL_REQUIRED([DWARF], [libdwarf], [libdwarf-dev], [dwarf.h libdwarf.h], [dwarf_errmsg(0);])

AS_IF([test -e /usr/include/libiberty/demangle.h], [: ${IBERTY_CFLAGS=-I/usr/include/libiberty}])
: ${IBERTY_LIBS=-liberty}
HL_REQUIRED([IBERTY], [libiberty], [libiberty-dev], [string.h demangle.h], [cplus_demangle("", 0);])

AS_IF([test -n "$missing"],
  [AC_MSG_ERROR([required libraries are missing. On Debian: apt-get install$missing])])

AS_IF([test ! -e "$JAVA_HOME/include/jvmti.h"], [
  javac=`command -v javac` && javac=`readlink -f "$javac"`
  for JAVA_HOME in /usr/lib/jvm/default-java "${javac%/bin/javac}" ""; do
    AS_IF([test -e "$JAVA_HOME/include/jvmti.h"], [break])
  done])
AS_IF([test -n "$JAVA_HOME"], [: ${JAVA_CFLAGS="-I$JAVA_HOME/include -I$JAVA_HOME/include/linux"}])
HL_OPTIONAL([JAVA], [a JDK], [default-jdk-headless], [jvmti.h], [], [the Java module])

dnl Perl's structures depend on the macros that it was compiled with.
: ${PERL_CFLAGS=`$PERL -MConfig -e 'print join " ", grep(/^-@<:@DU@:>@(?!_GNU_SOURCE)|^-f(wrapv|no-strict)/,
    split " ", $Config{ccflags}), "-I$Config{archlibexp}/CORE"' 2>/dev/null`}
HL_OPTIONAL([PERL], [Perl's headers], [libperl-dev], [EXTERN.h perl.h], [], [the Perl module])

HL_MODULE([RUBY], [the Ruby module])
HL_MODULE([PYTHON], [the Python module])
HL_MODULE([MPI], [the MPI module])

AC_ARG_VAR([MICROHTTPD_LIBS], [linker flags for libmicrohttpd])
HL_PKG_CONFIG([MICROHTTPD], [libmicrohttpd], [-lmicrohttpd])
HL_OPTIONAL([MICROHTTPD], [libmicrohttpd], [libmicrohttpd-dev], [microhttpd.h],
  [MHD_get_version();], [the analyzer's serve command])

dnl Its pkg-config file defines feature macros, which clash with those that _GNU_SOURCE implies.
AC_ARG_VAR([NCURSES_LIBS], [linker flags for ncursesw])
: ${NCURSES_CFLAGS=`$PKG_CONFIG --cflags-only-I ncursesw 2>/dev/null`}
HL_PKG_CONFIG([NCURSES], [ncursesw], [-lncursesw])
HL_OPTIONAL([NCURSES], [ncursesw], [libncurses-dev], [curses.h term.h],
  [set_escdelay(0); tigetstr("cup");], [the analyzer's top command])

AC_ARG_VAR([ZYDIS_LIBS], [linker flags for Zydis])
: ${ZYDIS_LIBS=-lZydis}
HL_OPTIONAL([ZYDIS], [Zydis 4], [libzydis-dev], [Zydis/Zydis.h],
  [ZydisDecoderDecodeInstruction(0, 0, 0, 0, 0);], [attaching and allocators inside binaries])

AC_ARG_VAR([DEBUGINFOD_LIBS], [linker flags for libdebuginfod])
HL_PKG_CONFIG([DEBUGINFOD], [libdebuginfod], [-ldebuginfod])
HL_OPTIONAL([DEBUGINFOD], [libdebuginfod], [libdebuginfod-dev], [elfutils/debuginfod.h],
  [debuginfod_begin();], [names from debuginfod servers])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AS_IF([test -n "$left_out"], [AC_MSG_NOTICE([left out of this build:$left_out])])
