/* Our names for gprofng's calls. Both the stub library and the collector hold these, so they also
 * reach a collector that has only gprofng's names, and work through a handle of the stub library.
 */
#include <heapledger/heapledger.h>

void heapledger_mark(const char *label)
{
    collector_sample(label);
}

void heapledger_pause(void)
{
    collector_pause();
}

void heapledger_resume(void)
{
    collector_resume();
}
