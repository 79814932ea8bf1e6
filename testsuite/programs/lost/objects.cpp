// C++ objects, some of which are held by pointers into their middle.
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "cases.h"

namespace
{

void *volatile roots[2];

struct Catalog {
    std::vector<std::string> names;
    std::map<int, std::string> by_number;
    std::unordered_map<std::string, std::list<int>> by_name;
};

NOINLINE Catalog *make_catalog(int count)
{
    auto *catalog = new Catalog;
    for (int i = 0; i < count; i++) {
        std::string name(20 + i, 'x');
        catalog->names.push_back(name);
        catalog->by_number[i] = name;
        catalog->by_name[name] = {i, i + 1};
    }
    return catalog;
}

void containers()
{
    roots[0] = make_catalog(30);
    make_catalog(10);
}

void keep_hello_world()
{
    std::cout << "hello\n";
}

struct Peer {
    std::shared_ptr<Peer> other;
    std::vector<char> buffer = std::vector<char>(200);
};

void shared_ptr_cycle()
{
    auto first = std::make_shared<Peer>();
    first->other = std::make_shared<Peer>();
    first->other->other = first;
}

struct Label {
    std::string text = std::string(40, 'x');
};

// With a destructor to run, new[] puts the count before the array.
void arrays_with_destructors()
{
    roots[0] = new Label[5];
    KEEP(new Label[3]);
}

struct Reader {
    virtual ~Reader() = default;
    long position = 0;
};

struct Writer {
    virtual ~Writer() = default;
    long written = 0;
};

struct Channel : Reader, Writer {
    Label label;
};

// Pointers to a second base and to a member both miss the start of their object.
void multiple_inheritance()
{
    roots[0] = static_cast<Writer *>(new Channel);
    roots[1] = &(new Channel)->written;
    KEEP(static_cast<Writer *>(new Channel));
}

NOINLINE void parse(int depth)
{
    auto guarded = std::make_unique<Label>();
    auto *bare = new Label;
    KEEP(bare);
    if (depth == 0)
        throw std::runtime_error("unexpected end of input");
    parse(depth - 1);
    delete bare;
}

void exception_past_deletes()
{
    try {
        parse(3);
    } catch (const std::runtime_error &error) {
        std::cout << error.what() << '\n';
    }
}

const named_case cases[] = {
    CASE(containers),           CASE(keep_hello_world),
    CASE(shared_ptr_cycle),     CASE(arrays_with_destructors),
    CASE(multiple_inheritance), CASE(exception_past_deletes),
};

} // namespace

MAIN(cases)
