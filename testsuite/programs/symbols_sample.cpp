// Code of many shapes for test_symbols.py; built with -DOTHER_UNIT too, as a second unit.
#include <cstdlib>
#include <vector>

#define INLINED inline __attribute__((always_inline))

namespace shop
{
namespace
{
struct Shelf {
    static INLINED void *reserve(int size)
    {
        void *block = std::malloc(size);
        if (!block)
            std::abort();
        return block;
    }
};
} // namespace

template <typename Item> INLINED Item *stock(int count)
{
    return static_cast<Item *>(Shelf::reserve(count * sizeof(Item)));
}
} // namespace shop

long *other(int count);

#ifdef OTHER_UNIT
long *other(int count)
{
    std::vector<int> sizes;
    for (int i = 0; i < count; i++)
        sizes.push_back(i);
    return shop::stock<long>(sizes.back());
}

void *never_called(int count)
{
    return shop::stock<char>(count);
}
#else
void *volatile kept;

int main(int argc, char **)
{
    std::vector<int> sizes;
    auto grow = [&](int size) __attribute__((noinline))
    {
        sizes.push_back(size);
        kept = shop::stock<int>(size);
    };
    grow(argc);
    kept = other(sizes.back());
    return 0;
}
#endif
