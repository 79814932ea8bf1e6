# Asks the profiler where this script's memory is. It needs FFI::Platypus.
#
#     collect --live -H off --script-frames on perl top_places.pl
use strict;
use warnings;
use FFI::Platypus 2.00;
use FFI::Platypus::Buffer qw(scalar_to_buffer);

# A structure may end early: these hold only the first members.
my $COUNTERS_SIZE = 16;
my $PLACE_SIZE    = 24;

# Under collect --live the functions are in the process already.
my $process = FFI::Platypus->new(api => 2, lib => [undef]);

sub call {
    my ($name, $result, @words) = @_;
    return $process->function("heapledger_live_$name", [('size_t') x @words], $result)->call(@words);
}

sub is_active {
    return $process->find_symbol('heapledger_live_is_active') && call('is_active', 'int');
}

# Returns the level and the peak.
sub counters {
    my $buffer = pack "x$COUNTERS_SIZE";
    call('counters', 'int', scalar_to_buffer($buffer));
    return unpack 'Q*', $buffer;
}

# Returns the id, live bytes and live blocks of each place.
sub places {
    my ($min_bytes, $limit) = @_;
    my $buffer    = pack 'x' . $PLACE_SIZE * $limit;
    my ($address) = scalar_to_buffer($buffer);
    my $count     = call('places', 'long', $min_bytes, $address, $limit, $PLACE_SIZE);
    $count = $limit if $count > $limit;
    return map { [unpack 'Q3', substr $buffer, $_ * $PLACE_SIZE] } 0 .. $count - 1;
}

sub location {
    my ($id) = @_;
    my $buffer = pack 'x1000';
    call('location', 'long', $id, scalar_to_buffer($buffer));
    return unpack 'Z*', $buffer;
}

my $size = 100_000;
my @cache = map { 'x' x $size } 1 .. 100;

if (is_active()) {
    # The report's own allocations stay out of the figures.
    call('suspend', 'int');
    printf "level %d, peak %d\n", counters();
    for my $place (places(1_000_000, 3)) {
        my ($id, $bytes, $blocks) = @{$place};
        printf "%d bytes live in %d blocks: %s\n", $bytes, $blocks, location($id);
    }
    call('resume', 'int');
} else {
    print "inactive: run me under collect --live\n";
}
