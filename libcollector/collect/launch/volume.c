#include "libcollector/collect/launch/volume.h"

#include "libcollector/collect/message.h"
#include "libcollector/collect/units.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

/* The room to leave: a share of a small volume, and a fixed size on others. */
#define LARGEST_MARGIN (64 * MEBIBYTE)
#define MARGIN_SHARE 16

enum trait { OVERWRITES, COPIES_ON_WRITE, NETWORK };

static const struct file_system {
    uint32_t magic;
    enum trait trait;
    const char *name;
} file_systems[] = {
    {EXT4_SUPER_MAGIC, OVERWRITES, "ext4"},
    {XFS_SUPER_MAGIC, OVERWRITES, "XFS"},
    {F2FS_SUPER_MAGIC, OVERWRITES, "F2FS"},
    {TMPFS_MAGIC, OVERWRITES, "tmpfs"},
    {RAMFS_MAGIC, OVERWRITES, "ramfs"},
    {OVERLAYFS_SUPER_MAGIC, OVERWRITES, "overlayfs"},
    {BTRFS_SUPER_MAGIC, COPIES_ON_WRITE, "btrfs"},
    {NILFS_SUPER_MAGIC, COPIES_ON_WRITE, "NILFS"},
    {0x2fc12fc1, COPIES_ON_WRITE, "ZFS"},
    {0xca451a4e, COPIES_ON_WRITE, "bcachefs"},
    {NFS_SUPER_MAGIC, NETWORK, "NFS"},
    {V9FS_MAGIC, NETWORK, "9P"},
    {0x65735546, NETWORK, "FUSE"},
    {0xff534d42, NETWORK, "SMB"},
    {0xfe534d42, NETWORK, "SMB"},
    {0x00c36400, NETWORK, "CephFS"},
    {0x0bd00bd0, NETWORK, "Lustre"},
    {0x47504653, NETWORK, "GPFS"},
};

static const struct file_system *file_system_of(uint32_t magic)
{
    static const struct file_system unknown = {0, NETWORK, "a file system of unknown kind"};
    for (size_t i = 0; i < sizeof file_systems / sizeof *file_systems; i++)
        if (file_systems[i].magic == magic)
            return &file_systems[i];
    return &unknown;
}

/* As `chattr +C`, which new files and directories inherit. */
static bool turn_copying_off(int directory)
{
    int flags = 0;
    if (ioctl(directory, FS_IOC_GETFLAGS, &flags) != 0)
        return false;
    flags = (flags | FS_NOCOW_FL) & ~(FS_COMPR_FL | FS_NOCOMP_FL);
    return ioctl(directory, FS_IOC_SETFLAGS, &flags) == 0 &&
           ioctl(directory, FS_IOC_GETFLAGS, &flags) == 0 && (flags & FS_NOCOW_FL);
}

/* Before Linux 6.17, btrfs wants new space for a write to a mapping even with copying off. */
static bool btrfs_overwrites_mapped_pages(void)
{
    struct utsname system;
    if (uname(&system) != 0)
        return false;
    char *rest;
    unsigned long major = strtoul(system.release, &rest, 10);
    return major > 6 || (major == 6 && *rest == '.' && strtoul(rest + 1, NULL, 10) >= 17);
}

struct volume volume_prepare(int directory)
{
    struct statfs status = {0};
    fstatfs(directory, &status);
    uint32_t magic = (uint32_t)status.f_type;
    /* An overlay does not name its upper layer, but passes the flag on to it. */
    bool is_in_place = (magic == BTRFS_SUPER_MAGIC || magic == OVERLAYFS_SUPER_MAGIC) &&
                       turn_copying_off(directory);
    const struct file_system *system = file_system_of(is_in_place ? BTRFS_SUPER_MAGIC : magic);
    return (struct volume){
        .directory = directory,
        .name = system->name,
        .room_at_start = status.f_bavail * (uint64_t)status.f_frsize,
        .may_be_on_network = system->trait == NETWORK,
        .copies_on_write = system->trait == COPIES_ON_WRITE,
        .is_safe_when_full =
            system->trait == OVERWRITES || (is_in_place && btrfs_overwrites_mapped_pages()),
    };
}

void volume_warn(const struct volume *volume, const char *experiment)
{
    if (!volume->is_safe_when_full)
        say("warning: %s is on %s, where a full disk can kill the program%s; to rule that out, "
            "record on ext4, XFS or tmpfs with -d",
            experiment, volume->name, volume->may_be_on_network ? " or lose events" : "");
}

/* Also with copying off: a snapshot undoes that, and btrfs needs room for its own records. */
bool volume_is_nearly_full(const struct volume *volume, uint64_t used)
{
    struct statfs status;
    if (!volume->copies_on_write || fstatfs(volume->directory, &status) != 0)
        return false;
    uint64_t unit = (uint64_t)status.f_frsize;
    uint64_t margin = MIN(LARGEST_MARGIN, status.f_blocks * unit / MARGIN_SHARE);
    /* The free room is told without what has yet to be written back. */
    return status.f_bavail * unit < margin || used + margin > volume->room_at_start;
}
