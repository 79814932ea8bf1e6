// what: two plugins are loaded and unloaded in turn at one address; the same PC has another name
// and frame size in each
// build: -ldl
// lib: yes
// exit: 0
// expect: mark_plugin_a allocs=300 bytes=30000 leaked_blocks=3 leaked_bytes=300
// expect: mark_plugin_b allocs=200 bytes=14000 leaked_blocks=2 leaked_bytes=140
// stack: mark_plugin_a plugin_entry use_plugin main
// stack: mark_plugin_b plugin_entry use_plugin main

/* Only one library is built. The program derives the second, libdl_same_address_b.so, from it
   (new function name, frame size, unwind data and build ID) and leaves it beside the first. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

#ifdef LIB
__asm__(".pushsection .text.plugin, \"ax\"\n"
        ".type mark_plugin_a, @function\n"
        "mark_plugin_a:\n"
        "  .cfi_startproc\n"
        "  sub $0x238, %rsp\n"
        "  .cfi_def_cfa_offset 0x240\n"
        "  call malloc@PLT\n"
        "  add $0x238, %rsp\n"
        "  .cfi_def_cfa_offset 8\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size mark_plugin_a, . - mark_plugin_a\n"
        ".popsection\n");
__attribute__((visibility("hidden"))) void *mark_plugin_a(size_t size);

void *plugin_entry(size_t size)
{
    void *p = mark_plugin_a(size);
    KEEP(p);
    return p;
}
#else
static char image[1 << 20];
static size_t image_size;

static int replace(const char *from, const char *to, size_t n)
{
    int count = 0;
    for (char *p = image; (p = memmem(p, image + image_size - p, from, n)); p += n, count++)
        memcpy(p, to, n);
    return count;
}

static void derive_second_plugin(const char *from, const char *to)
{
    char temporary[4200];
    FILE *f = fopen(from, "rb");
    CHECK(f && (image_size = fread(image, 1, sizeof image, f)) > 0 && feof(f) && !fclose(f));
    CHECK(replace("mark_plugin_a", "mark_plugin_b", 13) >= 1);
    CHECK(replace("\x48\x81\xec\x38\x02\0\0", "\x48\x81\xec\x38\x04\0\0", 7) ==
          1); /* sub $0x438, %rsp */
    CHECK(replace("\x48\x81\xc4\x38\x02\0\0", "\x48\x81\xc4\x38\x04\0\0", 7) ==
          1);                                                       /* add $0x438, %rsp */
    CHECK(replace("\x47\x0e\xc0\x04", "\x47\x0e\xc0\x08", 4) == 1); /* CFA offset 0x440 */
    char *build_id = memmem(image, image_size, "\3\0\0\0GNU", 8);
    if (build_id)
        build_id[8] ^= 0xff;
    snprintf(temporary, sizeof temporary, "%s.%d", to, (int)getpid());
    f = fopen(temporary, "wb");
    CHECK(f && fwrite(image, 1, image_size, f) == image_size && !fclose(f) &&
          !rename(temporary, to));
}

NOINLINE void *use_plugin(const char *path, size_t size)
{
    void *handle = dlopen(path, RTLD_NOW);
    CHECK(handle);
    void *(*entry)(size_t) = (void *(*)(size_t))dlsym(handle, "plugin_entry");
    CHECK(entry);
    for (int i = 0; i < 100; i++) {
        void *p = entry(size);
        if (i)
            free(p);
    }
    CHECK(!dlclose(handle) && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    return (void *)entry;
}

int main(void)
{
    static char dir[4096], a[4160], b[4160];
    CHECK(readlink("/proc/self/exe", dir, sizeof dir - 1) > 0);
    *strrchr(dir, '/') = 0;
    snprintf(a, sizeof a, "%s/libdl_same_address.so", dir);
    snprintf(b, sizeof b, "%s/libdl_same_address_b.so", dir);
    derive_second_plugin(a, b);
    void *previous = NULL;
    int reused = 0;
    for (int i = 0; i < 5; i++) {
        void *at = i % 2 ? use_plugin(b, 70) : use_plugin(a, 100);
        reused += at == previous;
        previous = at;
    }
    if (!reused)
        fputs("note: no address was reused, so this run tested less\n", stderr);
    puts("ok");
    return 0;
}
#endif
