#include "libcollector/collect/scan/subject.h"

#include <sys/uio.h>

bool subject_fail(struct scan_subject *subject, enum exp_scan_outcome outcome, int error)
{
    if (subject->header.outcome == EXP_SCAN_TAKEN) {
        subject->header.outcome = (uint16_t)outcome;
        subject->header.error = (uint32_t)error;
    }
    return false;
}

void subject_beat(const struct run *run)
{
    __atomic_store_n(&run->tree->heartbeat, exp_heartbeat(run_now(run)), __ATOMIC_RELAXED);
}

bool subject_is_waiting(struct scan_subject *subject)
{
    subject_beat(subject->run);
    return __atomic_load_n(&exp_control_scan(subject->control)->state, __ATOMIC_ACQUIRE) ==
               subject->request.state ||
           subject_fail(subject, EXP_SCAN_RAN_ON, 0);
}

size_t subject_read(const struct scan_subject *subject, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)address, size};
    ssize_t length = process_vm_readv((pid_t)subject->paths.pid, &local, 1, &remote, 1, 0);
    return length > 0 ? (size_t)length : 0;
}

uint64_t subject_word(const struct scan_subject *subject, uint64_t address)
{
    uint64_t word;
    return subject_read(subject, address, &word, sizeof word) == sizeof word ? word : 0;
}
