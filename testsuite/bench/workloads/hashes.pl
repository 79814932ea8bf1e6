# Builds, sorts and drops nested hashes of strings.
use strict;
use warnings;

my $count = shift;
my $total = 0;
for my $round (1 .. 4) {
    my %by_key;
    $by_key{"key-$round-$_"} = { id => $_, tags => [ "a$_", "b" x ($_ % 40) ] } for 1 .. $count;
    $total += length for sort keys %by_key;
}
print "$total\n";
