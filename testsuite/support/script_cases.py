"""Scripts that take each interpreter through a state in which reading it has crashed a profiler.

Each prints `done`. A line that ends in HERE allocates a block of about SIZE bytes.
"""
SIZE = 1234567

PERL = {
    "deep recursion moves the context stack": """
        sub down { my $n = shift;
            return 1 + down($n - 1) if $n;
            $kept = pack "A$size", ""; # HERE
        }
        down(20000);""",
    "threads": """
        use threads; use threads::shared;
        my @shared :shared;
        sub work { push @shared, "x" x 100 for 1 .. 100;
            my $kept = pack "A$size", ""; # HERE
            return 1;
        }
        $_->join for map { threads->create(\\&work) } 1 .. 4;
        threads->create(sub { my @a = (1) x 1000 })->detach for 1 .. 4;
        select undef, undef, undef, 0.1;""",
    "fork": """
        sub keep { my $nothing;
            push @kept, scalar pack "A$size", ""; # HERE
        }
        for my $round (0, 1) {
            if ($round and fork) { wait; exit $? }
            keep();
        }""",
    "evals": """
        eval "sub f$_ { [ (1) x 100 ] } f$_(); undef &f$_; die 'x' x 100" for 1 .. 300;
        eval "BEGIN { my \\@a = (1) x 100 } this is no Perl (" for 1 .. 100;
        eval { my $nothing;
            $kept = pack "A$size", ""; # HERE
        };""",
    "destructors": """
        package Noisy;
        sub DESTROY { my @a = ("x" x 100) x 100;
            $kept = pack "A$main::size", "" if $_[0]{big}; # HERE
        }
        our @until_the_end = map { bless {} } 1 .. 100;
        { my $object = bless { big => 1 } }
        END { my @a = ("y" x 100) x 100 }""",
    "code that vanishes while it runs": """
        sub target { [ (1) x 100 ] }
        for (1 .. 100) {
            eval 'package Gone; sub f { my $o = bless []; delete $::{"Gone::"}; [1 .. 99] } f()';
            eval 'sub jump { delete $::{jump}; my @a = (1) x 100; goto &target } jump()';
            my $self; $self = eval 'sub { undef $self; [ (1) x 100 ] }'; $self->();
        }
        use List::Util 'first';
        my @sorted = sort { ("x" x $a) cmp ("x" x $b) } 1 .. 100;
        "abc" =~ /b(?{ [ (1) x 100 ] })/;
        first { my $n = $_;
            $kept = pack "A$size", ""; # HERE
        } 1;""",
}

RUBY = {
    "deep recursion": """
        def down(n) = n.zero? ? keep : down(n - 1)
        def keep = "x" * SIZE # HERE
        def overflow(s) = overflow("y" * 100)
        down(5000)
        begin; overflow(""); rescue SystemStackError; end""",
    "GC.stress": """
        odd = Class.new { def self.make = "x" * 1000 }
        object = Object.new
        def object.make = Array.new(100)
        GC.stress = true
        2.times { odd.make; object.make }
        kept = "x" * SIZE # HERE
        GC.stress = false""",
    "compaction": """
        GC.auto_compact = true
        5.times { |i| eval "def f#{i} = Array.new(100) { 'x' * 100 }; f#{i}"; GC.compact }
        kept = "x" * SIZE # HERE
        """,
    "threads, also without the lock": """
        require "zlib"
        def keep = "x" * SIZE # HERE
        3.times do
          Array.new(4) { Thread.new { Zlib.inflate(Zlib.deflate("y" * 300_000)); keep } }
               .each(&:join)
          GC.start
        end
        Thread.new { loop { Zlib.deflate("y" * 100_000) } }""",
    "fibers": """
        Array.new(50) { Fiber.new { loop { Fiber.yield "y" * 1000 } } }.cycle(2, &:resume)
        Enumerator.new { |out|
          out << "x" * SIZE # HERE
        }.next""",
    "ractors": """
        Array.new(3) do
          Ractor.new do
            5000.times { "y" * 1000 }
            ("x" * SIZE).size # HERE
          end
        end.each { _1.respond_to?(:take) ? _1.take : _1.value }
        # At exit, Ruby 3.3 itself frees a ractor under a thread that is still ending.
        sleep 0.01 until Ractor.count == 1
        sleep 0.3""",
    "compiled code": """
        RubyVM::YJIT.enable if defined?(RubyVM::YJIT.enable)
        def make(size) = "x" * size # HERE
        def twice(size) = [size, size].map { make(_1) }
        3000.times { twice(1000) }
        GC.compact
        [1].each { twice(SIZE) }""",
    "fork": """
        def keep = "x" * SIZE # HERE
        2.times do |round|
          (Process.wait; exit $?.success?) if round == 1 && fork
          keep
        end""",
    "evals and finalizers": """
        def run(code) = eval(code, binding, "template", 1)
        50.times { |i| run("#{"\\n" * i}Array.new(100) { 'x' * 100 }") }
        20.times { begin; run("def broken("); rescue SyntaxError; end }
        KEPT = Array.new(100) { Object.new }
        KEPT.each { ObjectSpace.define_finalizer(_1, proc { "y" * 1000 }) }
        at_exit { "x" * SIZE } # HERE
        """,
}

PYTHON = {
    "deep recursion": """
        import sys
        sys.setrecursionlimit(20000)
        def down(n):
            if n:
                return down(n - 1)
            return bytes(SIZE) # HERE
        down(6000)""",
    "frequent collection": """
        import gc
        class Cycle:
            def __init__(self):
                self.me = self
            def __del__(self):
                [str(i) for i in range(10)]
        def make(n):
            cell = n
            yield from ((Cycle(), lambda: cell) for _ in range(n))
        gc.set_threshold(1, 1, 1)
        for _ in range(100):
            list(make(10))
        kept = bytes(SIZE) # HERE
        """,
    "threads, also without the GIL": """
        import lzma, sqlite3, threading
        def work():
            lzma.compress(b"y" * 1000, preset=0)
            database = sqlite3.connect(":memory:")
            database.execute("select length(randomblob(?))", [SIZE]).fetchall() # HERE
        threads = [threading.Thread(target=work) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]""",
    "shutdown with daemon threads": """
        import atexit, sqlite3, threading, time
        def work():
            sqlite3.connect(":memory:").execute(
                "with recursive n(i) as (select 1 union all select i + 1 from n)"
                " select max(length(randomblob(2000 + i % 999))) from n").fetchall()
        class Noisy:
            def __del__(self):
                [bytes(1000) for _ in range(100)]
        until_the_end = Noisy()
        atexit.register(lambda: bytes(SIZE)) # HERE
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.05)""",
    "fork": """
        import os
        def keep():
            return bytes(SIZE) # HERE
        for second in (False, True):
            if second and os.fork():
                os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
            keep()""",
    "evals and coroutines": """
        import asyncio
        for i in range(300):
            exec("def f():\\n  return [bytes(100) for _ in range(10)]\\nf()", {})
        async def task():
            await asyncio.sleep(0)
            return bytes(SIZE) # HERE
        async def main():
            await asyncio.gather(task(), task())
        asyncio.run(main())""",
}
